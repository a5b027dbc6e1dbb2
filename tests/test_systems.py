"""What other systems and unlucky moments do to the command and its workers, by simulation."""

import base64
import json
import os
import signal
import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from footage import pan, square, write_image, write_sequence

from twinplate import Fault, load_project
from twinplate.app.cli.commands import main
from twinplate.core.document import storage
from twinplate.core.jobs import workers
from twinplate.core.jobs.hosting import hosted
from twinplate.core.roto.sam import hub

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends a signal")

INTERRUPTED_IMPORT = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)

def plainly():
    signal.raise_signal(signal.SIGINT)

def in_a_library():
    try:
        plainly()
    except KeyboardInterrupt as error:
        raise ImportError("initialisation failed") from error

def in_a_finaliser():
    type("Doomed", (), dict(__del__=lambda self: plainly()))()
    for _ in range(1000):
        time.sleep(0.01)

class Finder:
    def find_spec(self, name, *_):
        if name == "click":
            globals()[sys.argv[1]]()

sys.meta_path.insert(0, Finder())
from twinplate.__main__ import main
main()
"""


@posix_only
@pytest.mark.parametrize("how", ["plainly", "in_a_library", "in_a_finaliser"])
def test_ctrl_c_during_an_import_gives_one_word(how):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT, how], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")


def own_and_hosts_process(barrier):
    """It waits until another worker has come as far."""
    (barrier / str(os.getpid())).touch()
    while len(list(barrier.iterdir())) < 2:
        pass
    return os.getpid(), hosted(os.getpid)


@posix_only
def test_workers_start_deaf_to_ctrl_c_and_share_one_host(tmp_path):
    with workers.processes(2) as pool:
        futures = [pool.submit(own_and_hosts_process, tmp_path) for _ in range(2)]
        for worker in pool._processes:
            os.kill(worker, signal.SIGINT)
        own, hosts = map(set, zip(*(future.result() for future in futures), strict=True))
        assert len(own) == 2
        assert len(hosts) == 1
        assert isinstance(pool.submit(hosted, int, "no number").exception(), ValueError)


def test_a_worker_has_the_environment_of_its_pool_and_not_of_an_earlier_one(monkeypatch):
    for home in ("first", "second"):
        monkeypatch.setenv("TWINPLATE_HOME", home)
        with workers.processes(1) as pool:
            assert pool.submit(os.getenv, "TWINPLATE_HOME").result() == home


KEPT_KERNEL = """
import sys
import numpy as np
from twinplate.core.kernels import kernel

@kernel
def counted(length):
    counts = np.empty(length, np.int64)
    for index in range(length):
        counts[index] = index
    return counts

print(counted(3), counted.stats.cache_hits.total(), "scipy.linalg" in sys.modules)
"""


def test_a_kernel_is_compiled_once_and_then_loads_without_the_compiler(tmp_path):
    (script := tmp_path / "counting.py").write_text(KEPT_KERNEL)
    said = [subprocess.check_output([sys.executable, script], text=True).strip() for _ in range(2)]
    assert said == ["[0 1 2] 0 True", "[0 1 2] 1 False"]


def test_commands_print_through_a_code_page(tmp_path):
    shot = tmp_path / "写真"
    write_sequence(shot / "{}.png", pan(3))
    write_sequence(tmp_path / "other/{}.png", pan(3, speed=1))
    mask = write_image(tmp_path / "mask.png", square())
    for words in (["info", shot], ["compare", shot, tmp_path / "other", "--mask", mask]):
        result = CliRunner(charset="cp1252").invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0
    assert "#" in result.stdout
    assert "\\u" not in result.stdout


def project_with(folder, masks):
    masks = [{"kind": "painted", "name": "a", "id": str(number), **mask} for number, mask in enumerate(masks)]
    project = {"footage": {"paths": ["s.png"]}, "masks": masks}
    file = folder / "a.twinplate"
    file.write_text(json.dumps({"format": "twinplate", "version": storage.VERSION, "project": project}))
    return file


def resting_motion(frames, claimed=None):
    packed = base64.b64encode(zlib.compress(np.tile(np.eye(3), (frames, 1, 1)).tobytes())).decode()
    poses = {"dtype": "float64", "shape": [1, claimed or frames, 3, 3], "zlib": packed}
    return {"motion": {"first": 1, "poses": poses}}


def test_arrays_are_limited_all_together_and_before_they_are_unpacked(tmp_path, monkeypatch):
    with pytest.raises(Fault, match="more than 500 MB"):
        load_project(project_with(tmp_path, [resting_motion(1, claimed=10**7)]))
    understated = project_with(tmp_path, [resting_motion(200_000, claimed=1)])
    tracemalloc.start()
    with pytest.raises(Fault, match="damaged"):
        load_project(understated)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6
    monkeypatch.setattr(storage, "MOST_ARRAY_BYTES", 10**6)
    assert load_project(project_with(tmp_path, [resting_motion(10_000)])).masks
    with pytest.raises(Fault, match="limit"):
        load_project(project_with(tmp_path, [resting_motion(10_000)] * 2))


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def test_a_key_that_would_inflate_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    png = cv2.imencode(".png", square())[1].tobytes()
    huge = png[:8] + chunk(b"IHDR", struct.pack(">II", 30_000, 30_000) + png[24:29]) + png[33:]
    wordy = png[:-12] + chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(10**6))) + png[-12:]
    tiff = cv2.imencode(".tif", square())[1].tobytes()
    monkeypatch.delattr(cv2, "imdecode")
    for data, cause in ((huge, "16384 pixels a side"), (wordy, "picture is damaged"), (tiff, "picture is damaged")):
        key = {"view": "main", "frame": 1, "png": base64.b64encode(data).decode()}
        with pytest.raises(Fault, match=cause):
            load_project(project_with(tmp_path, [{"keys": [key]}]))


@pytest.fixture
def inference(sam):
    from twinplate.core.roto.sam import inference

    return inference


@pytest.mark.parametrize("in_hardware", [False, True])
def test_bfloat16_is_used_only_on_a_card_that_has_it(inference, monkeypatch, in_hardware):
    def supported(including_emulation=True):
        return in_hardware or including_emulation

    monkeypatch.setattr(inference.torch.cuda, "is_bf16_supported", supported)
    assert inference.has_bfloat16(inference.torch.device("cuda")) == in_hardware


@pytest.mark.parametrize("message", ["CUDA out of memory.", "MPS backend out of memory", "CUBLAS_STATUS_ALLOC_FAILED"])
def test_a_card_that_runs_out_of_memory_is_left_for_the_cpu(inference, monkeypatch, message):
    tried = []

    def run(device, rgb, cue):
        tried.append(device.type)
        if device.type == "cuda":
            raise RuntimeError(message)
        return "a sight"

    monkeypatch.setattr(inference.torch.accelerator, "current_accelerator", lambda **_: inference.torch.device("cuda"))
    monkeypatch.setattr(inference, "_exhausted", set())
    monkeypatch.setattr(inference, "_load", lambda model, device: device)
    monkeypatch.setattr(inference, "_run", run)
    assert [inference.look(hub.Model("", ()), None, None) for _ in range(2)] == ["a sight"] * 2
    assert tried == ["cuda", "cpu", "cpu"]

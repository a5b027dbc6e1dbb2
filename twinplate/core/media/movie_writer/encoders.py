"""Choosing the container, codec and pixel format of a movie."""

import re
from pathlib import Path
from typing import NamedTuple

import av

from twinplate.core.errors import Fault
from twinplate.core.geometry import Size
from twinplate.core.media.movie.chroma import Grid
from twinplate.core.media.movie.frames import depth_of, has_alpha, is_yuv, rgb_format
from twinplate.core.media.movie.reader import Movie
from twinplate.core.media.movie.ycbcr import is_full_range


class Encoder(NamedTuple):
    title: str
    name: str
    options: dict[str, str]
    """Lossy codecs are set well above what an eye can tell."""
    unusable: str = "(?!)"
    """Matches the pixel formats that it lists, but which it refuses or players cannot show."""


class Container(NamedTuple):
    muxer: str
    codecs: tuple[str, ...]
    """The default first."""


class Samples(NamedTuple):
    """What a pixel format has to hold."""

    native: av.VideoFormat | None
    """The format that the pictures were decoded in."""
    size: Size
    channels: int
    depth: int
    interlaced: bool = False


ENCODERS = {
    "ffv1": Encoder("FFV1 (lossless)", "ffv1", {"level": "3", "g": "1"}, "bayer|f16|f32"),
    "prores": Encoder("ProRes", "prores_ks", {"vendor": "apl0"}),
    "h264": Encoder("H.264", "libx264", {"crf": "10", "preset": "veryfast"}),
    "hevc": Encoder(
        "HEVC", "libx265", {"crf": "12", "preset": "fast", "a53cc": "1", "x265-params": "log-level=none"}, "yuva"
    ),
    "vp9": Encoder("VP9", "libvpx-vp9", {"crf": "12", "b": "0", "cpu-used": "4", "row-mt": "1"}, "yuva4[24][24]|gbra"),
    "mjpeg": Encoder("Motion JPEG", "mjpeg", {"qmin": "1", "qmax": "1", "strict": "unofficial"}, "yuv4"),
    "png": Encoder("PNG (lossless RGB)", "png", {}),
    "v210": Encoder("Uncompressed 10-bit 4:2:2", "v210", {}, "p$"),
}
CONTAINERS = {
    ".mov": Container("mov", ("prores", "h264", "hevc", "mjpeg", "png", "v210")),
    ".mkv": Container("matroska", ("ffv1", "prores", "h264", "hevc", "vp9", "mjpeg")),
    ".mp4": Container("mp4", ("h264", "hevc", "vp9", "mjpeg")),
    ".m4v": Container("mp4", ("h264", "hevc")),
    ".avi": Container("avi", ("ffv1", "mjpeg", "h264")),
    ".webm": Container("webm", ("vp9",)),
    ".mjpeg": Container("mjpeg", ("mjpeg",)),
}
"""By suffix."""

LOSSLESS = ("ffv1", "png", "v210")
QUICKTIME = ("mov", "mp4")
MATROSKA = ("matroska", "webm")

_PRORES_PROFILES = {"Proxy": "0", "LT": "1", "Standard": "2", "HQ": "3", "4444": "4", "XQ": "5"}
_WHOLE_BLOCKS_ONLY = ("h264", "hevc", "v210")
"""These cannot share chroma between an odd number of pixels."""
_DEEPEST_FROM_STILLS = 10
"""Bits. Few players show more in Y'CbCr."""


def _lossless_codecs(source: Movie) -> list[str]:
    """Those that keep every sample of the source, the most widely read first."""
    pixel_format = source.sample.format
    if not is_yuv(pixel_format):
        return ["png", "ffv1"]
    fits_v210 = pixel_format.name in ("yuv422p", "yuv422p10le") and not is_full_range(source.sample)
    return ["v210", "ffv1"] if fits_v210 and source.sample.width % 2 == 0 else ["ffv1"]


def is_like(path: Path, source: Movie) -> bool:
    """Whether a file is of the source's own kind."""
    return path.suffix.lower() == Path(source.path).suffix.lower()


def codec_for(path: Path, wanted: str | None, source: Movie | None) -> str:
    """The source's own codec if the suffix is the source's too; otherwise the best that the suffix allows."""
    codecs = CONTAINERS[path.suffix.lower()].codecs
    if wanted and wanted not in codecs:
        raise Fault(f"{path} cannot hold {wanted}: a {path.suffix} file takes {', '.join(codecs)}.")
    if wanted:
        return wanted
    if not source or not is_like(path, source):
        return codecs[0]
    preferred = [source.codec, *(_lossless_codecs(source) if source.lossless else [])]
    return next((codec for codec in preferred if codec in codecs), codecs[0])


def _offered(codec: str, muxer: str, samples: Samples) -> list[av.VideoFormat]:
    encoder = ENCODERS[codec]
    formats = [
        one for one in av.Codec(encoder.name, "w").video_formats or () if not re.search(encoder.unusable, one.name)
    ]
    if codec == "vp9" and muxer not in MATROSKA:  # Its alpha travels beside it, in a block that only Matroska has.
        formats = [one for one in formats if not has_alpha(one)]
    if codec in _WHOLE_BLOCKS_ONLY:
        return [one for one in formats if Grid.of(one, by_field=samples.interlaced).divides(samples.size)]
    return formats


def pixel_format_for(codec: str, muxer: str, samples: Samples) -> str:
    """The source's own format if the encoder takes it, or else the smallest that loses no more than it must."""
    native = samples.native
    rgb = rgb_format(samples.channels, samples.depth)
    offered = _offered(codec, muxer, samples)
    if not offered:
        raise Fault(f"The codec {codec} needs an even width, and the picture is {samples.size[0]} pixels wide.")
    if codec == "png":
        return rgb.replace("le", "be")
    if native and native.name in [one.name for one in offered]:
        return native.name
    if codec == "ffv1" and not (native and is_yuv(native)):
        return {"rgb24": "bgr0", "rgba": "bgra"}.get(rgb, rgb)

    # Stills are given the chroma that every player shows, unless the codec is one for mastering.
    usual = av.VideoFormat("yuv444p" if codec == "prores" else "yuv420p")
    across, down = Grid.of(native or usual).steps
    depth = samples.depth if native else min(samples.depth, _DEEPEST_FROM_STILLS)

    def shortfall(offer: av.VideoFormat) -> tuple[int, ...]:
        grid = Grid.of(offer)
        wrong_alpha = has_alpha(offer) != (samples.channels == 4)
        lost_bits = max(depth - depth_of(offer), 0)
        lost_chroma = max(grid.across.step - across, 0) + max(grid.down.step - down, 0)
        return wrong_alpha, lost_bits, lost_chroma, depth_of(offer), offer.bits_per_pixel

    return min(filter(is_yuv, offered), key=shortfall).name


def options_for(codec: str, pixel_format: str, source: Movie | None) -> dict[str, str]:
    options = dict(ENCODERS[codec].options)
    if codec == "prores":
        usual = "4444" if "444" in pixel_format else "HQ"
        own = source.profile if source and source.codec == codec else ""
        fits = own in _PRORES_PROFILES and (own in ("4444", "XQ")) == (usual == "4444")
        options["profile"] = _PRORES_PROFILES[own if fits else usual]
    return options

"""Choosing the codec and pixel format of a movie."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import av

from twinplate.core.errors import Fault
from twinplate.core.media.movies import RGB_FORMATS, Movie
from twinplate.core.media.yuv import is_yuv


class Encoder(NamedTuple):
    title: str
    name: str
    options: dict[str, str]
    """Lossy codecs are set well above what an eye can tell."""


ENCODERS = {
    "ffv1": Encoder("FFV1 (lossless)", "ffv1", {"level": "3", "g": "1"}),
    "prores": Encoder("ProRes", "prores_ks", {"vendor": "apl0"}),
    "h264": Encoder("H.264", "libx264", {"crf": "12", "preset": "fast"}),
    "hevc": Encoder("HEVC", "libx265", {"crf": "12", "preset": "fast", "x265-params": "log-level=none"}),
    "vp9": Encoder("VP9", "libvpx-vp9", {"crf": "12", "b": "0", "cpu-used": "4", "row-mt": "1"}),
    "mjpeg": Encoder("Motion JPEG", "mjpeg", {"qmin": "1", "qmax": "1", "strict": "unofficial"}),
    "png": Encoder("PNG (lossless RGB)", "png", {}),
    "v210": Encoder("Uncompressed 10-bit 4:2:2", "v210", {}),
}
CONTAINERS = {
    ".mov": ("mov", ("prores", "h264", "hevc", "mjpeg", "png", "v210")),
    ".mkv": ("matroska", ("ffv1", "prores", "h264", "hevc", "vp9", "mjpeg")),
    ".mp4": ("mp4", ("h264", "hevc", "vp9", "mjpeg")),
    ".m4v": ("mp4", ("h264", "hevc")),
    ".avi": ("avi", ("ffv1", "mjpeg", "h264")),
    ".webm": ("webm", ("vp9",)),
    ".mjpeg": ("mjpeg", ("mjpeg",)),
}
"""By suffix: the muxer, and the codecs that it takes, the default first."""

_PRORES_PROFILES = {"Proxy": "0", "LT": "1", "Standard": "2", "HQ": "3", "4444": "4", "XQ": "5"}


def codec_for(path: Path, wanted: str | None, source: Movie | None) -> str:
    """The source's own codec if the suffix is the source's too; otherwise the best that the suffix allows."""
    codecs = CONTAINERS[path.suffix.lower()][1]
    if wanted and wanted not in codecs:
        raise Fault(f"{path} cannot hold {wanted}: a {path.suffix} file takes {', '.join(codecs)}.")
    if wanted:
        return wanted
    if source and Path(source.path).suffix.lower() == path.suffix.lower():
        if source.codec in codecs:
            return source.codec
        planes = source.sample.format.name if is_yuv(source.sample) else "rgb"
        for exact, fits in (("ffv1", True), ("png", planes == "rgb"), ("v210", "422" in planes)):
            if source.lossless and fits and exact in codecs:
                return exact
    return codecs[0]


def pixel_format_for(codec: str, native: str | None, channels: int, deep: bool, even: bool) -> str:
    """The source's own format if the encoder takes it, or else the nearest that loses nothing more than it must."""
    if codec == "png":
        return RGB_FORMATS[channels][deep].replace("le", "be")
    offered = [offer.name for offer in av.Codec(ENCODERS[codec].name, "w").video_formats or ()]
    if not even and codec in ("h264", "hevc") and native:  # They cannot share chroma between an odd number of pixels.
        native = re.sub("42[02]", "444", native)
    if native and native.replace("yuvj", "yuv") in offered:
        return native if native in offered else native.replace("yuvj", "yuv")
    if codec == "ffv1":
        return {"rgb24": "bgr0", "rgba": "bgra"}.get(name := RGB_FORMATS[channels][deep], name)
    if codec == "v210":
        return "yuv422p10le"
    chroma = next((kind for kind in ("420", "422") if kind in (native or "")), "444" if native or not even else "420")
    if codec == "prores":
        return "yuva444p10le" if channels == 4 else "yuv422p10le" if native and chroma != "444" else "yuv444p10le"
    if codec == "mjpeg":
        return f"yuvj{chroma}p"
    return f"yuv{chroma}p10le" if deep and f"yuv{chroma}p10le" in offered else f"yuv{chroma}p"


def options_for(codec: str, pixel_format: str, source: Movie | None) -> dict[str, str]:
    options = dict(ENCODERS[codec].options)
    if codec == "prores":
        kept = _PRORES_PROFILES.get(source.profile) if source and source.codec == codec else None
        options["profile"] = kept or ("4" if "444" in pixel_format else "3")
    return options

"""Files of models on the Hugging Face hub. Nothing is fetched but on the user's word."""

from pathlib import Path

from twinplate.core.errors import Fault


def downloaded(repository: str, name: str) -> Path | None:
    """Where a file lies on this machine, if it has been fetched."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, name)
    return Path(found) if isinstance(found, str) else None


def fetch(repository: str, *names: str) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in names:
            hf_hub_download(repository, name)
    except Exception as error:  # The hub's client passes on whatever its HTTP library raises.
        raise Fault(f"Cannot download {repository}: {str(error).splitlines()[0]}") from error

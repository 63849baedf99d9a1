"""Models of format 1, brought up to the present format as they are opened."""

from typing import Any


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Change a checked manifest into what this release would have written, and return it."""
    if manifest["version"] > 1:
        return manifest
    manifest["version"] = 2
    # Signatures take the pictures themselves, so such a model knows those by their bytes alone.
    del manifest["sketches"]
    manifest["signatures"] = None
    manifest["prior"]["parameters"] = {}
    del manifest["prior"]["learned"]["sharpness_"]
    manifest["familiarity"]["learned"].pop("typical_", None)
    if manifest["intervals"]:
        learned = manifest["intervals"]["learned"]
        learned["blind_width_"] = learned.pop("fallback_width_")
        learned["are_closed_"] = [True, True]
        if manifest["labels"]:
            learned["ends_"] = [0.0, 1.0]
    return manifest

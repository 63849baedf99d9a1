"""Models of format 1, brought up to the present format as they are opened."""

from typing import Any


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Change a checked manifest into what this release would have written, and return it."""
    if manifest["version"] > 1:
        return manifest
    manifest["version"] = 2
    summary = manifest["summary"]["dict"]
    summary["layout"] = {
        "dict": _layout(
            summary.pop("columns")["dict"], summary.pop("options")["dict"], summary["quality"]
        )
    }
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


def _layout(
    columns: dict[str, Any], options: dict[str, Any], quality: str | None
) -> dict[str, Any]:
    columns["is_group_found"] = columns.pop("is_group_guessed")
    options = {name: value for name, value in options.items() if value}
    if "score" in options and quality is None:  # Several columns were several people.
        options["rater_columns"] = options.pop("score")
    return columns | {"options": {"dict": options}}

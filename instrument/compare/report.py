"""A comparison as a table or a figure."""

from collections.abc import Sequence

from ..files.output import Target, destination
from ..files.writers import save_table
from .contests import Row

SUFFIXES = (".csv", ".png", ".pdf", ".svg")


def save_report(rows: Sequence[Row], path: Target) -> None:
    """Save the scores as a .csv table, or the pictures with their scores as a .png, .pdf or .svg figure."""
    output = destination(path).claim(SUFFIXES)
    if output.suffix == ".csv":
        cells = [(row.name, row.psnr_db, row.psnr_error_db, row.ssim, 1e3 * row.seconds) for row in rows]
        save_table(output, ("name", "psnr_db", "psnr_error_db", "ssim", "milliseconds"), cells)
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.6 * (len(rows) + 1), 3.6 + 0.35 * len(rows)), layout="constrained")
    panels = figure.subplot_mosaic(
        [list(range(len(rows) + 1)), ["bars"] * (len(rows) + 1)], height_ratios=(8, len(rows) + 1)
    )
    names = [row.name.replace("$", r"\$") for row in rows]
    titles = [f"{name}\n{row.psnr_db:.2f} dB, SSIM {row.ssim:.3f}" for name, row in zip(names, rows, strict=True)]
    shown = [("Reference", rows[0].reference), *zip(titles, (row.picture for row in rows), strict=True)]
    for axes, (title, picture) in zip(panels.values(), shown, strict=False):
        axes.imshow(picture.clip(0, 1), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    errors = [row.psnr_error_db or 0 for row in rows]
    panels["bars"].errorbar(
        [row.psnr_db for row in rows], range(len(rows)), xerr=errors, fmt="o", capsize=3 * any(errors)
    )
    panels["bars"].set(xlabel="PSNR, dB", yticks=range(len(rows)), yticklabels=names, ylim=(len(rows) - 0.5, -0.5))
    panels["bars"].grid(axis="x")
    with output.writing() as partial:
        figure.savefig(partial, dpi=110)

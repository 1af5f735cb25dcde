"""muxcam integral"""

from typing import Annotated

import typer

from ...core import FloatArray, InputError, describe_flagged, plural
from ...files.pictures import save_pictures
from ...files.recording import Recording, Sampling
from ...processors.integral import HAAR_KINDS, IntegralImage, IntegralImages, haar_map
from .. import options
from ..command import PROCESS, command
from ..console import note, say, track


@command(PROCESS)
def integral(
    recording: options.RecordingPath,
    output: options.Pictures,
    box_filter: Annotated[
        str | None, typer.Option("--box-filter", "--box", metavar="SIZE", help="Save means over boxes of this size.")
    ] = None,
    haar: Annotated[str | None, typer.Option(help=f"Save a Haar feature: {', '.join(HAAR_KINDS)}.")] = None,
    size: Annotated[str | None, typer.Option(help="The Haar feature's side, or HEIGHTxWIDTH. Default: 24.")] = None,
    fps: options.Fps = None,
    segment: options.SegmentNumber = None,
    force: options.Force = False,
) -> None:
    """Make integral images, box filters or Haar features straight from the readings."""
    if box_filter is not None and haar is not None:
        raise InputError("Give --box-filter or --haar, not both.")
    if size is not None and haar is None:
        raise InputError("--size is only for --haar. For a box filter, give its size as in --box-filter 7.")
    window = (
        options.parse_size("--size", size or "24")
        if box_filter is None
        else options.parse_size("--box-filter", box_filter)
    )

    def wanted(image: IntegralImage) -> FloatArray:
        if haar is not None:
            return haar_map(image, haar.lower(), window)
        return image.values() if box_filter is None else image.box_filter(window)

    with Recording(recording) as run:
        processor, numbers = IntegralImages(), Sampling(run, segment, fps)
        results = (wanted(processor.process(frame)) for frame in track(numbers, len(numbers), "Integrating"))
        save_pictures(results, len(numbers), output, numbers.fps, numbers.about("integral", box=box_filter, haar=haar))
        if flagged := run.flagged_in(numbers.sources):
            note(f"Warning: {describe_flagged(flagged)}. The sums that this affects are NaN, or black in pictures.")
    noun = "Haar feature map" if haar else "box-filtered picture" if box_filter else "integral image"
    say(f"Saved {plural(len(numbers), noun)} to {output}.")

"""muxcam standby"""

import math

from ....drivers.devices import open_modulator
from ...bench.settings import read_bench
from .. import options
from ..command import BENCH, command
from ..console import say


@command(BENCH)
def standby(bench: options.BenchName) -> None:
    """Make the DMD ready to be switched off. A DLPC900 needs this before every power-off."""
    table = read_bench(bench)[0].modulator or {}
    wait_s = open_modulator(table).standby() if "driver" in table else None
    if wait_s is None:
        say("This modulator has no standby.")
    else:
        when = f"in {math.ceil(wait_s)} s, and no sooner" if wait_s else "now"
        say(f"The DMD is in standby. Switch it off {when}. Opening the bench wakes it.")

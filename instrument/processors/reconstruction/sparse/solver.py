"""Minimises chi-squared / 2 + weight * penalty, by the primal-dual method of Chambolle and Pock (2011).

Dividing each misfit by its noise is what sets the weight: readings without noise become constraints.
"""

from ....arrays import FloatArray
from ....frame import Frame
from ..agreement import Agreement
from ..start import Start
from .penalties import Penalty


def solve(frame: Frame, penalty: Penalty, strength: float) -> FloatArray:
    start = Start.of(frame)
    # In units of the scene's spread, so that one weight suits every scene.
    fitted, unit = start.fitted, start.statistics.spread
    variance = fitted.uncertainty() / unit / unit
    spread = (penalty.step / (penalty.weight * strength)) ** 0.5
    agree = Agreement(fitted.sensing, fitted.readings / unit, variance, spread)
    picture = ahead = start.picture / unit
    for _ in range(penalty.iterations):
        previous, picture = picture, agree(picture - penalty.step * penalty.push(ahead / penalty.step))
        ahead = 2 * picture - previous
    return picture * unit

"""The pictures show every reading, and agree with the model at each."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from pondpower.drivers.recording import Recording
from pondpower.models.baselines.plane import draw_plane
from pondpower.models.baselines.timeline import draw_timeline
from pondpower.models.inputs.stream import PLAIN
from pondpower.models.mlp import Network
from pondpower.models.modelfile import Model


def test_a_model_that_goes_by_the_clock_is_shaded_as_it_answers_each_reading():
    by_day = Model(Network((4, 1), "relu", np.array([0, 0, 0, -5, 0], np.float32)), PLAIN)
    hours, volts, amps = np.array([[2, 11, 13, 23], [24, 25, 26, 27], [0, 6, -3, 4]], float)
    points = Recording(hours * 3600, volts, amps, np.array([0, 1, 0, 0], np.int8))
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.subplots()
    draw_plane(axes, by_day, "net", points)
    marks = [item for item in axes.collections if isinstance(item, PathCollection) and item.get_zorder() > 2]
    assert marks[-1].get_offsets().tolist() == [[26, -3]]  # the ring

    for item in marks:
        item.remove()
    canvas.draw()
    across, up = axes.transData.transform(np.column_stack([volts, amps])).astype(int).T
    red, _, blue, _ = np.asarray(canvas.buffer_rgba())[-up, across].T
    assert (red > blue).tolist() == [False, True, True, False]


def test_a_reading_between_two_gaps_gets_a_dot():
    times, states = np.array([0, 10, 20, 500, 1000, 1010, 1020, 2000.0]), np.zeros(8, np.int8)
    figure = Figure()
    draw_timeline(figure, Recording(times, 20 + np.arange(8.0), np.zeros(8), states), states, np.zeros(8), by_row=False)
    assert figure.axes[0].lines[-1].get_ydata().tolist() == [23, 27]
    assert not figure.axes[0].yaxis.get_major_formatter().get_useOffset()

import re

import hexq_graph as hq
import hexq_viz as viz


def test_long_timeline_wraps_with_every_action_labelled():
    episode = hq.decompose(hq.from_maze(f"{'#' * 133}\n#S{'.' * 129}G#\n{'#' * 133}")).run()
    labels = re.findall(r">([^<>]+)</t(?:ext|span)>", viz.draw(episode).svg())
    assert (len(episode), labels.count("east"), labels.count("Action")) == (130, 130, 3)
    assert "130" in labels

"""A plan as boxes and arrows, for drawing."""

from collections.abc import Sequence

from msgspec import Struct

from tutee.plans import steps as s
from tutee.plans.wording import ENGLISH, Wording

START, END = "start", "end"


class GraphNode(Struct):
    step: str  # its number
    text: str
    depth: int  # how many loops and branches it is in
    decides: bool = False
    needs: list[str] = []
    gives: list[str] = []


class GraphEdge(Struct):
    source: str
    target: str
    label: str = ""


class PlanGraph(Struct):
    nodes: list[GraphNode]  # in reading order
    edges: list[GraphEdge]


def graph_of(steps: Sequence[s.Step], say: Wording = ENGLISH) -> PlanGraph:
    graph = PlanGraph([GraphNode(START, say(START), 0)], [])
    ends = _add(graph, s.numbered(steps), [(START, "")], 0, say)
    graph.nodes.append(GraphNode(END, say(END), 0))
    graph.edges += [GraphEdge(source, END, label) for source, label in ends]
    return graph


def _add(
    graph: PlanGraph,
    steps: list[tuple[str, s.Step]],
    ends: list[tuple[str, str]],
    depth: int,
    say: Wording,
) -> list[tuple[str, str]]:
    """Takes and returns the arrows that still lack a target, as (source, label)."""
    for number, step in steps:
        tests = (step.needs, step.gives) if isinstance(step, s.Run) else ((), ())
        needs, gives = ([say.condition(test) for test in each] for each in tests)
        graph.nodes.append(
            GraphNode(number, say.heading(step), depth, bool(s.branches(step)), needs, gives)
        )
        graph.edges += [GraphEdge(source, number, label) for source, label in ends]
        ends = [(number, "")]
        if isinstance(step, s.If):
            no = [(number, "unsaid" if step.otherwise is None else "no")]
            ends = _add(graph, s.numbered(step.then, number), [(number, "yes")], depth + 1, say)
            ends += _add(
                graph, s.numbered(step.otherwise or (), number, "otherwise"), no, depth + 1, say
            )
        elif isinstance(step, s.Until | s.Each):
            back = _add(graph, s.numbered(step.steps, number), ends, depth + 1, say)
            graph.edges += [GraphEdge(source, number, label or "again") for source, label in back]
            ends = [(number, "done")]
    return ends

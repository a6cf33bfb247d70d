"""The JSON payload that Python sends to the JavaScript in `web/`.

States, pairs, regions and sub-MDPs are identified by their indices within a level, as in the diagrams' SVG ids.
A key that is not required is absent if its value did not fit the size budget. Colours are CSS values with a light
and a dark variant, and values that are only displayed are already formatted.
"""

from typing import Literal, NotRequired, TypedDict

type Tab = Literal["explore", "build", "play", "practice"]


class PictureData(TypedDict):
    """A diagram as one SVG `<g>` element. `box` is (left, top, width, height) in its coordinates.

    `variants` are ever narrower layouts of the same diagram.
    """

    title: str
    box: tuple[float, float, float, float]
    minFontSize: float
    markup: str
    variants: NotRequired[list[PictureData]]


class ExplanationData(TypedDict):
    """The text of an `Explanation`."""

    title: str
    cause: str
    details: list[str]


class StateData(TypedDict):
    """A level state. `explanation` says whether it is an entry."""

    name: str
    region: int
    originalNames: list[str]
    explanation: NotRequired[ExplanationData]


class PairExplanationData(TypedDict):
    """Why a pair is or is not an exit. `hints` are its witnesses, without the verdict."""

    text: ExplanationData
    hints: list[str]
    picture: NotRequired[PictureData]


class PairData(TypedDict):
    """A pair. Its `kind` is "cut" if it is an exit only because it leaves its region.

    `calls` is a sub-MDP of the level below, or None on level 1.
    """

    name: str
    action: str
    primitiveAction: int
    source: int
    targets: list[int]
    kind: Literal["move", "cut", "exit"]
    region: int
    calls: int | None
    explanation: NotRequired[PairExplanationData]


class SolutionData(TypedDict):
    """A solved sub-MDP: the E value of each pair, and the optimal pairs of each state.

    `eDiscounts` is empty if D does not apply. `staysBelow` lists the states that call the non-terminating sub-MDP.
    """

    picture: PictureData
    eValues: dict[int, str]
    eDiscounts: dict[int, str]
    policy: dict[int, list[int]]
    staysBelow: list[int]


class SubMDPData(TypedDict):
    """A sub-MDP. `calls` are the sub-MDPs of the level below that it may call."""

    name: str
    region: int
    description: str
    exits: list[int]
    calls: list[int]
    solution: NotRequired[SolutionData]


class ConstructionStepData(TypedDict):
    """One step of a level's construction, with the pairs that it classifies, cuts or restores."""

    kind: str
    name: str
    description: str
    pairs: list[int]
    cutExplanations: NotRequired[dict[int, ExplanationData]]
    picture: NotRequired[PictureData]


class LevelData(TypedDict):
    """A level. `regionExplanations` has keys "a-b" for state indices a < b.

    `practicePictures` are the projection and the exits, or empty if the level has no practice.
    """

    number: int
    name: str
    title: str
    colour: str
    isTop: bool
    context: str
    exitRules: list[str]
    entryDescription: str
    counts: dict[str, str]
    graph: PictureData
    states: list[StateData]
    pairs: dict[int, PairData]
    regionDescriptions: list[str]
    subMdps: list[SubMDPData]
    steps: list[ConstructionStepData]
    regionExplanations: dict[str, ExplanationData]
    practicePictures: list[PictureData]


class PieceData(TypedDict):
    """A movable element of the world's picture. `columns` are the variables that determine its position."""

    id: str
    origin: tuple[float, float]
    columns: list[int]


class VariableData(TypedDict):
    """A state variable, with the label of each value code."""

    name: str
    labels: dict[int, str]


class WorldData(TypedDict):
    """One layout of the world. `offsets` has, for each state, each piece's offset from its origin."""

    picture: PictureData
    pieces: list[PieceData]
    offsets: list[list[tuple[float, float]]]


class WorldStateData(TypedDict):
    """A full state."""

    name: str
    codes: list[int]


class TermData(TypedDict):
    """One level's term of a state's value. `discount` is its D, or None if the model has no discount.

    `choice` is None if the sub-MDP calls the non-terminating sub-MDP below.
    """

    subMdp: int
    task: str
    choice: str | None
    value: str
    discount: str | None


class TransitionData(TypedDict):
    """One primitive step. `terms` start at level 1, and `outcome` is None if the step is deterministic."""

    state: int
    terms: list[int]
    value: str
    level: int
    action: int
    outcome: str | None
    reward: float
    nextState: int
    done: bool


class StartData(TypedDict):
    """A start state, with its episodes as lists of transition indices, and the seed of each.

    `isUnbounded` is whether an episode may never end, so that it stops at the horizon.
    """

    state: int
    explanation: ExplanationData
    rollouts: list[list[int]]
    seeds: list[int]
    isUnbounded: bool


class EpisodeData(TypedDict):
    """The recorded episodes. `variables` is empty unless every state is a start. `worlds` are ever narrower."""

    worlds: list[WorldData]
    variables: list[VariableData]
    states: list[WorldStateData]
    terms: list[TermData]
    transitions: list[TransitionData]
    starts: list[StartData]
    initialStart: int
    discount: float
    horizon: int


class ColourData(TypedDict):
    """The theme's colours that the page draws with."""

    background: str
    text: str
    exit: str
    regions: list[str]


class ExplorerData(TypedDict):
    """The whole payload. `omissions` name what did not fit the size budget.

    `modelId` identifies the model in browser storage. `diagnoses` are the summary's warning and diagnosis.
    """

    modelId: str
    title: str
    subtitle: str
    initialTab: Tab
    summary: list[str]
    diagnoses: list[str]
    actions: list[str]
    dag: PictureData
    map: PictureData | None
    levels: list[LevelData]
    episodes: EpisodeData
    colours: ColourData
    omissions: list[str]

"""The base class of all explanations."""

from dataclasses import dataclass

from hexq_graph.utils.display import Displayable


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayable):
    """The answer to a question about a hierarchy. `print` gives its text, and a notebook displays its diagram.

    Attributes
    ----------
    title
        The answer, without a final period.
    cause
        The clause that justifies or quantifies `title`, without a final period. May be empty.
    details
        The supporting sentences.

    Examples
    --------
    >>> import hexq_graph as hq
    >>> explanation = hq.decompose(hq.domains.taxi()).explain_entry({"passenger": 4})
    >>> explanation.title, explanation.cause
    ('passenger=4 is an entry', 'an episode may start there')
    """

    title: str
    cause: str
    details: tuple[str, ...]

    @property
    def headline(self) -> str:
        """`title` and `cause` as one sentence."""
        return f"{self.title}: {self.cause}." if self.cause else f"{self.title}."

    def __repr__(self) -> str:
        return "\n".join([self.headline, *(f"  {sentence}" for sentence in self.details)])

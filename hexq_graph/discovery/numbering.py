"""Number the nodes inside each block, so that corresponding nodes of similar blocks get the same *position*.

Colour refinement selects a root in each block, and a breadth-first search that follows edges in the order of their
labels ranks the other nodes. Blocks whose ranked edges are equal have one *shape*, and share their positions.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csgraph

from hexq_graph.decomposition.regions import relabel_by_first_occurrence
from hexq_graph.discovery.node_graph import HashArray, NodeGraph, hash_columns, sum_hashes
from hexq_graph.utils.arrays import (
    GroupIndex,
    IntArray,
    build_csr_matrix,
    counts_to_offsets,
    factorize_keys,
    gather_segments,
)

_REFINEMENT_ROUNDS = 3
_MAX_MERGED_SHAPES, _MAX_TEMPLATES, _MAX_ANCHORS = 40, 3, 6
_MIN_MATCHED_FRACTION = 0.75
_MISMATCH_TOLERANCE = 10  # arcs; a match that falls further below the fraction is abandoned


class BlockNumbering:
    """The numberings of one partition. An *arc* is an edge inside a block, or its reverse with another label.

    Attributes
    ----------
    position
        Per node, its position if only blocks of one shape share positions.
    """

    def __init__(self, graph: NodeGraph, block: IntArray) -> None:
        self.graph, self.block = graph, block
        self.members = GroupIndex(block, int(block.max()) + 1)
        self.is_internal = block[graph.source] == block[graph.target]
        source, target = graph.source[self.is_internal], graph.target[self.is_internal]
        label = graph.edge_label[self.is_internal]
        tail, head, label = np.append(source, target), np.append(target, source), np.append(label, ~label)

        self.colours: list[HashArray] = [np.zeros(len(block), dtype=np.uint64)]
        for _ in range(_REFINEMENT_ROUNDS):
            self.colours.append(sum_hashes(tail, hash_columns(label, self.colours[-1][head]), len(block)))
        # One key of the tail and the high bits of a hash sorts several times as fast as two keys.
        shift = len(block).bit_length()
        keys = tail.astype(np.uint64) << (64 - shift) | hash_columns(label, self.colours[-1][head]) >> shift
        order = keys.argsort(kind="stable")
        self._arc_head, self._arc_label = head[order], label[order]
        self._arc_offsets = counts_to_offsets(np.bincount(tail, minlength=len(block)))

        # The root has its block's rarest colour. The edges that leave the block break ties.
        _, colour_group, counts = np.unique(hash_columns(block, self.colours[-1]), False, True, True)
        self._colour_count = counts[colour_group]
        boundary = sum_hashes(graph.source[~self.is_internal], graph.edge_label[~self.is_internal], len(block))
        self._roots = np.lexsort((boundary, self.colours[-1], self._colour_count, block))[self.members.offsets[:-1]]
        visited = self._traverse_all_blocks()
        rank = np.empty_like(block)
        rank[visited] = GroupIndex(block[visited], len(self._roots)).compute_ranks()

        edge_hashes = hash_columns(rank[source], rank[target], graph.edge_label[self.is_internal])
        shape_hashes = sum_hashes(block[source], edge_hashes, len(self._roots))
        self._shape = relabel_by_first_occurrence(np.unique(shape_hashes, return_inverse=True)[1])
        self._representatives = np.unique(self._shape, return_index=True)[1]
        self.position = counts_to_offsets(self.members.counts[self._representatives])[self._shape[block]] + rank

    def iter_positions(self) -> Iterator[IntArray]:
        """Yield `position`, and its variants for symmetric blocks and for shapes that differ in a few edges."""
        variants = [self.position]
        if (self._colour_count[self._roots] > 1).any():
            variants.append(self._align_symmetric_blocks())
        yield from variants
        if 1 < len(self._representatives) <= _MAX_MERGED_SHAPES:
            merged = self._merge_similar_shapes()
            if merged.max() < self.position.max():
                yield from (merged[position] for position in variants)

    def _traverse_all_blocks(self) -> IntArray:
        """Return all nodes in breadth-first order, from an extra node that has an arc to each root."""
        heads, extra_node = np.append(self._arc_head, self._roots), len(self.block)
        matrix = build_csr_matrix(np.ones(len(heads)), heads, np.append(self._arc_offsets, len(heads)), extra_node + 1)
        return csgraph.breadth_first_order(matrix, extra_node, return_predecessors=False)[1:]

    @cached_property
    def _arc_lists(self) -> tuple[list[int], list[int]]:
        return self._arc_head.tolist(), self._arc_offsets.tolist()

    def _traverse_block(self, root: int) -> list[int]:
        """Return the nodes of one block in breadth-first order. SciPy would take time for the whole graph."""
        queue, visited, (heads, offsets) = [root], {root}, self._arc_lists
        for node in queue:
            for head in heads[offsets[node] : offsets[node + 1]]:
                if head not in visited:
                    visited.add(head)
                    queue.append(head)
        return queue

    def _align_symmetric_blocks(self) -> IntArray:
        """Renumber blocks with several equivalent roots, so that an edge between two of them keeps the position."""
        graph, block, position = self.graph, self.block, self.position.copy()
        signature = hash_columns(self._shape[block], self.colours[-1])
        is_candidate = ~self.is_internal & (signature[graph.source] == signature[graph.target])
        is_candidate &= (self._colour_count[self._roots] > 1)[block[graph.source]]
        crossings = defaultdict(list)
        for source, target in zip(graph.source[is_candidate].tolist(), graph.target[is_candidate].tolist()):
            crossings[block[source]].append((source, target))
            crossings[block[target]].append((target, source))
        aligned = set()
        for first_block in crossings:
            queue = [] if first_block in aligned else [first_block]
            aligned.add(first_block)
            for current in queue:
                for node, neighbour in crossings[current]:
                    if block[neighbour] not in aligned:
                        position[self._traverse_block(neighbour)] = position[self._traverse_block(node)]
                        aligned.add(block[neighbour])
                        queue.append(block[neighbour])
        return position

    def _merge_similar_shapes(self) -> IntArray:
        """Per position, its new value after each shape is matched, if possible, with a more common one."""
        merged, templates = np.arange(self.position.max() + 1), list[_Shape]()
        coverage = np.bincount(self._shape, self.members.counts)
        for representative in self._representatives[np.argsort(-coverage, kind="stable")]:
            shape = self._build_shape(self.members[representative])
            if match := next(filter(None, map(shape.match_template, templates)), None):
                merged[self.position[list(match)]] = self.position[list(match.values())]
            elif len(templates) < _MAX_TEMPLATES:
                templates.append(shape)
        return factorize_keys(merged)[1]

    def _build_shape(self, nodes: IntArray) -> _Shape:
        rows = gather_segments(self._arc_offsets, nodes)[1]
        labelled_heads = zip(self._arc_label[rows].tolist(), self._arc_head[rows].tolist())
        degrees = (self._arc_offsets[nodes + 1] - self._arc_offsets[nodes]).tolist()
        arcs = {node: dict(islice(labelled_heads, degree)) for node, degree in zip(nodes.tolist(), degrees)}
        nodes_by_feature = defaultdict(list)
        for node, *colours in zip(arcs, *(colour[nodes].tolist() for colour in self.colours[:0:-1])):
            for feature in (*colours, *arcs[node]):
                nodes_by_feature[feature].append(node)
        return _Shape(arcs, nodes_by_feature)


class _Shape(NamedTuple):
    """One block. A *feature* of a node is one of its colours, or the label of one of its arcs."""

    arcs: dict[int, dict[int, int]]  # per node, the head of each label
    nodes_by_feature: dict[int, list[int]]

    def match_template(self, template: _Shape) -> dict[int, int] | None:
        """Return the template node of each node that has one, or None if too few arcs correspond."""
        if not len(template.arcs) / 3 <= len(self.arcs) <= 2 * len(template.arcs):
            return None
        groups = [
            (nodes, others)
            for key, nodes in self.nodes_by_feature.items()
            if (others := template.nodes_by_feature.get(key))
        ]
        groups.sort(key=lambda group: len(group[0]) * len(group[1]))  # the rarest common feature is the best anchor
        best_count, best_match = 0, dict[int, int]()
        for node, image in islice((anchor for group in groups for anchor in product(*group)), _MAX_ANCHORS):
            if best_match.get(node) != image and (result := self._extend_match(template, node, image))[0] > best_count:
                best_count, best_match = result
        return best_match if best_count > _MIN_MATCHED_FRACTION * sum(map(len, self.arcs.values())) else None

    def _extend_match(self, template: _Shape, node: int, image: int) -> tuple[int, dict[int, int]]:
        """Extend one correspondence along equally labelled arcs. Return the number of matched arcs, and the match."""
        match, used, queue, matched_count, arc_count = {node: image}, {image}, [node], 0, 0
        for tail in queue:
            template_arcs = template.arcs[match[tail]]
            for label, head in self.arcs[tail].items():
                image = template_arcs.get(label, -1)
                if image >= 0 and head not in match and image not in used:
                    match[head] = image
                    used.add(image)
                    queue.append(head)
                matched_count += match.get(head) == image
            arc_count += len(self.arcs[tail])
            if matched_count < _MIN_MATCHED_FRACTION * arc_count - _MISMATCH_TOLERANCE:
                break
        return matched_count, match

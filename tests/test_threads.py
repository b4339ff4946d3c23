import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polycrf import InputError
from polycrf.corpus.replies import mail_threads
from polycrf.corpus.threads import ThreadGraph

#   0        5
#  1 2
#    3 4 (both reply to 2)
TREE = ThreadGraph.from_edges(6, [1, 2, 3, 4], [0, 0, 2, 2])


def test_the_five_thread_features():
    assert TREE.roots().tolist() == [1, 0, 0, 0, 0, 1]
    assert TREE.leaves().tolist() == [0, 1, 0, 1, 1, 1]
    assert TREE.sizes().tolist() == [5, 5, 5, 5, 5, 1]
    assert TREE.paths() == ["/", "/1", "/2", "/2/1", "/2/2", "/"]
    assert TREE.paths(max_steps=1)[3] == "/1"
    indptr, indices = TREE.neighbours()
    assert sorted(indices[indptr[2] : indptr[3]]) == [0, 3, 4]


@given(st.lists(st.integers(-3, 20), min_size=1, max_size=20))
def test_distances_agree_with_scipy(draws):
    csgraph = pytest.importorskip("scipy.sparse.csgraph")
    children = [child for child, parent in enumerate(draws) if 0 <= parent < child]
    graph = ThreadGraph.from_edges(len(draws), children, [draws[child] for child in children])
    expected = csgraph.shortest_path(graph.to_scipy().toarray(), directed=False)
    for limit in (None, 1):
        sources, targets, distances = graph.distances(max_distance=limit)
        found = np.full_like(expected, np.inf)
        found[sources, targets] = distances
        assert (found == np.where(expected <= (limit or 99), expected, np.inf)).all()


def test_take_keeps_conversations_whose_links_are_cut():
    taken = TREE.take([4, 2, 1, 5])
    assert taken.parents().tolist() == [1, -1, -1, -1]
    assert taken.thread_ids().tolist() == [0, 0, 0, 1]
    assert [part.tolist() for part in taken.distances([2])] == [[2, 2, 2], [2, 1, 0], [0, 2, 3]]
    assert TREE.take([]).paths() == []


def test_join_and_arrays():
    joined = ThreadGraph.join([TREE, TREE])
    assert joined.sizes().tolist() == TREE.sizes().tolist() * 2
    assert joined.take(range(6, 12)) == TREE == ThreadGraph.from_arrays(TREE.to_arrays())
    with pytest.raises(InputError, match="damaged"):
        ThreadGraph.from_arrays(TREE.to_arrays() | {"indices": TREE.indices + 9})


def test_a_cycle_of_edges_is_refused():
    with pytest.raises(InputError, match="cycle"):
        ThreadGraph.from_edges(2, [0, 1], [1, 0])


def test_identifiers_absent_parents_and_copies():
    graph = mail_threads(
        [
            {"message-id": "<c>", "REFERENCES": "<a> <gone>"},
            {"Message-ID": "<a>"},
            {"Message-ID": "<d>", "In-Reply-To": "<c> from Jo", "References": "<a>"},
            {"Message-ID": "<e>", "In-Reply-To": "<lost>"},
            {"Message-ID": "<f>", "In-Reply-To": "<lost>"},
            {"Message-ID": "<d>"},
            {},
        ]
    )
    assert graph.parents().tolist() == [1, -1, 0, -1, -1, 0, -1]
    assert graph.thread_ids().tolist() == [0, 0, 0, 1, 1, 0, 2]


def test_subjects_join_only_replies_that_are_near_in_time():
    mail = [
        ("AW: Re: [list] Lunch", "3 Jan 2001"),
        ("[list] lunch", "1 Jan 2001"),
        ("Lunch", "9 Jan 2001"),
        ("Re: Lunch", "9 Jan 2005"),
        ("", "9 Jan 2005"),
        ("Re:", "10 Jan 2005"),
    ]
    graph = mail_threads([{"Subject": s, "Date": f"{day} 10:00 +0000"} for s, day in mail])
    assert graph.parents().tolist() == [1, -1, -1, -1, -1, -1]


IDS = st.lists(st.sampled_from(["<a>", "<b>", "<c>", "<", "x"]), max_size=3).map(" ".join)
FIELDS = {
    **dict.fromkeys(["Message-ID", "In-Reply-To", "References"], IDS),
    "Subject": st.sampled_from(["x", "Re: x"]),
    "Date": st.sampled_from(["1 Jan 2001 10:00", "1 Jan 99999999999 1:1 +99", "soon"]),
}


@given(st.lists(st.fixed_dictionaries({}, optional=FIELDS), max_size=10))
def test_any_headers_give_a_graph_without_cycles(headers):
    graph = mail_threads(headers)
    children, parents = graph.edges()
    assert len(ThreadGraph.from_edges(len(graph), children, parents)) == len(headers)
    assert (graph.thread_ids()[children] == graph.thread_ids()[parents]).all()

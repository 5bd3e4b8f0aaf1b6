"""Damaged files give events or an InputError with a line number, however they are cut."""

import os
import random
import re

import pytest

from gpu_lollipop import InputError
from gpu_lollipop.readers import blocks, edge_list
from tests.reading import read_text

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "80"))
SAMPLES = {
    "edges.txt": "# c\n1 2\n2\t3\n3 1\n4 5\n",
    "numbers.csv": "src,dst,weight,time\n1,20,3,400\n20,0,10,401\n999,1000,0,402\n",
    "log.txt": "a 1 2 5\nd 1 2 6\na 2 3 7\n",
    "table.csv": 'src,dst,weight,time\n"a b",c,1.5,2024-01-31 10:00\nc,"d,""e",2,2024-02-01\n',
    "euro.csv": "Title\nsrc;dst;weight;time\n1;2;0,5;13.01.2024\n2;3;1,5;01.02.2024\n",
    "stamps.tsv": "src\tdst\ttime\nx\ty\t1289241911.72836\ny\tz\t1700000000.123456789\n",
    "out.konect": "% bip dynamic\n1 2 +1 5\n1 2 -1 6\n",
    "g-adj.txt": "1 2 3\n2\n3 1\n",
    "g-mst-adj.txt": "1 2 0.5 3 2\n2\n3 1 4\n",
    "g.net": '*Vertices 3\n1 "a b"\n2 "c"\n3 d\n*Arcs\n1 2 2\n*Edgeslist\n1 2 3\n',
    "m.net": "*Vertices 3 1\n*Matrix\n0 1\n*Edges :2\n1 3\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 3 1\n",
    "d.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n1\n0\n2\n",
    "nx.edgelist": "a b {'weight': 1.5, 'kind': 'x'}\nb c {}\n",
    "gephi.csv": "Source,Target,Type,action\n1,2.0,Undirected,add\n2,3.0,Directed,delete\n",
    "g.tim": '*Vertices 3\n*Events\nTI 1\nAV 1 "a"\nAA 1 2\nAE 2 3 2\nTI 2\nCD 1 2\nHV 3\n',
    "g.jsonl": '{"src": 1, "dst": "b", "weight": 1, "time": 1.5}\n' * 2,
}
PIECES = [
    *' \t\n\r,;"#%*-+.:01ax{}[]\\é\0\x0b\xa0',
    *("", "\n\n", "9" * 20, "1e999", "1e-999", "nan", '""', "\\ud800", "null", "²"),
]


def damage(text, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        piece = rng.choice(PIECES) if rng.random() < 0.8 else text[rng.randrange(at + 1) : at]
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 1, 3, 20]) :]
    return text


def outcome(folder, text, name, **options):
    try:
        return read_text(folder, text, name, **options).rows
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("name", SAMPLES)
def test_damage(tmp_path, monkeypatch, name):
    rng = random.Random(name)
    kinds = set()
    for _ in range(ROUNDS):
        text = damage(SAMPLES[name], rng)
        options = {"skip_bad_rows": rng.random() < 0.3}
        with monkeypatch.context() as patch:
            patch.setattr(blocks, "BLOCK_BYTES", rng.choice([3, 1000]))
            result = outcome(tmp_path, text, name, **options)
            kinds.add(type(result))
            assert isinstance(result, list) or re.search(r", line \d+: ", result), text
            # Arrow's CSV reader is only a shortcut.
            patch.setattr(edge_list, "split_numbers", lambda *arguments: None)
            patch.setattr(edge_list, "split_regular", lambda *arguments: None)
            assert outcome(tmp_path, text, name, **options) == result, text
    assert kinds == {list, str}

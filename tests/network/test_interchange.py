import gzip
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from network.invented_networks import additive, conditional, random_network, table

from bayeside.core.errors import DataError, LimitError
from bayeside.network import Network, TableNode, dumps, read

FORMATS = ["bif", "xmlbif", "net", "xdsl"]
SHARED = [
    *(
        f"{name}.bif"
        for name in ("alarm", "andes", "asia", "child", "hepar2", "insurance", "win95pts")
    ),
    *("alarm.bifxml", "dog.bifxml", "alarm.net", "test1.net", "test2.net"),
]
AWKWARD = [
    *("âge", "age", "Age", "Age group", "<90%", ">90%", "a,b", 'a"b', "l'eau", " x ", "a\nb", "--"),
    *(
        "</script>",
        "${x}",
        "=1+1",
        "table",
        "0",
        "007",
        "1.5",
        "-1",
        "死亡",
        "a\\",
        "/* x",
        "&amp;",
    ),
]


def saved(folder, text, name="network.txt", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def assert_same(found, expected):
    assert set(found.names) == set(expected.names)
    for node in expected.nodes:
        twin = found[node.name]
        assert (twin.states, twin.parents, twin.fixed) == (node.states, node.parents, True)
        np.testing.assert_allclose(twin.probabilities, conditional(node), atol=1e-8)


def chain(names, states):
    generator, size = np.random.default_rng(0), len(states)
    return Network(
        TableNode(
            name, tuple(states), tuple(names[:n][-1:]), generator.random([size] * (1 + (n > 0)))
        )
        for n, name in enumerate(names)
    )


def with_pyagrum(path):
    """Each node's table, over (parents..., node)."""
    gum = pytest.importorskip("pyagrum")
    peer = gum.loadBN(str(path))

    def cells(family):
        tensor = peer.cpt(family[-1])
        return tensor.toarray().transpose([tensor.names[::-1].index(name) for name in family])

    return cells


def with_pgmpy(path):
    readers = pytest.importorskip("pgmpy.readwrite")
    kind = {".bif": "BIF", ".bifxml": "XMLBIF", ".net": "NET", ".xdsl": "XDSL"}[path.suffix]
    peer = getattr(readers, f"{kind}Reader")(str(path)).get_model()

    def cells(family):
        cpd = peer.get_cpds(family[-1])
        return cpd.values.transpose([cpd.variables.index(name) for name in family])

    return cells


@pytest.mark.parametrize("name", SHARED)
def test_public_networks_load_and_survive_every_format(data, tmp_path, name):
    network = read(data / "networks" / name)
    for format in FORMATS:
        assert_same(read(saved(tmp_path, dumps(network, format))), network)


@pytest.mark.parametrize("name", [n for n in SHARED if n not in ("child.bif", "test1.net")])
def test_posteriors_equal_pyagrums(data, name):
    gum = pytest.importorskip("pyagrum")
    path = data / "networks" / name
    network, peer = read(path), gum.loadBN(str(path))
    target = network.order[len(network.order) // 2]
    frame = network.sample(3, seed=1)[[n for n in network.order[::-3][:8] if n != target]]
    for row, ours in network.posterior(target, frame).iterrows():
        evidence = {name: int(frame[name].cat.codes[row]) for name in frame}
        theirs = gum.getPosterior(peer, target=target, evs=evidence).toarray()
        np.testing.assert_allclose(ours, theirs, atol=2e-6)


def test_states_with_signs_are_read_as_pgmpy_reads_them(data):
    path = data / "networks" / "child.bif"
    network, cells = read(path), with_pgmpy(path)
    assert network["CO2Report"].states == ("<7.5", ">=7.5")
    for node in network.nodes:
        np.testing.assert_allclose(node.counts, cells([*node.parents, node.name]))


def test_hugin_weights_are_scaled_to_one(data):
    node = read(data / "networks" / "test1.net")["C2"]
    assert node.states == ("State 1", "State 2")
    np.testing.assert_allclose(node.probabilities[1, 0], [7 / 12, 5 / 12])


@pytest.mark.parametrize(
    ("format", "peer"),
    [*((f, with_pyagrum) for f in FORMATS[:3]), *((f, with_pgmpy) for f in FORMATS)],
)
def test_peers_read_what_we_write(tmp_path, format, peer):
    plain = random_network(3, size=8, additives=[7])
    network = Network([*plain.nodes, *chain(["âge <5", "b"], AWKWARD).nodes])
    name = "network." + format.replace("xmlbif", "bifxml")
    cells = peer(saved(tmp_path, dumps(network, format), name))
    for node in plain.nodes:
        np.testing.assert_allclose(cells([*node.parents, node.name]), conditional(node), atol=1e-6)
    parent = "âge <5" if format == "xmlbif" else "age_lt_5"
    np.testing.assert_allclose(cells([parent, "b"]), network["b"].probabilities, atol=1e-6)


def test_pgmpy_reads_a_parent_whose_name_ends_like_a_keyword(tmp_path):
    spread = table("spread", ["lymph_node", "age"], np.arange(1, 9).reshape(2, 2, 2))
    network = Network([table("lymph_node", [], [1, 1]), table("age", [], [1, 1]), spread])
    path = saved(tmp_path, dumps(network, "net"), "network.net")
    cells = with_pgmpy(path)(["lymph_node_", "age", "spread"])
    np.testing.assert_allclose(cells, spread.probabilities)
    assert_same(read(path), network)


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_names_survive(tmp_path, format):
    network = chain(AWKWARD, AWKWARD)
    assert_same(read(saved(tmp_path, dumps(network, format))), network)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=4, unique=True), st.sampled_from(FORMATS))
def test_any_names_survive(tmp_path_factory, names, format):
    network = chain(names, names)
    assert_same(read(saved(tmp_path_factory.getbasetemp(), dumps(network, format))), network)


@pytest.mark.parametrize("format", FORMATS)
def test_additive_nodes_are_written_as_tables(tmp_path, format):
    network = random_network(5, additives=[0, 3, 5])
    assert_same(read(saved(tmp_path, dumps(network, format))), network)


def test_a_wide_additive_node_is_refused_with_the_reason():
    roots = [table(f"x{n}", [], [1, 1]) for n in range(30)]
    network = Network([*roots, additive("death", roots, np.random.default_rng(0))])
    with pytest.raises(LimitError, match=r"'death' adds up .* 30 inputs.* 1,073,741,824 rows"):
        dumps(network, "bif")


def test_xdsl_runs_through_the_first_parent_slowest(tmp_path):
    text = """<smile><nodes>
    <cpt id="a"><state id="a0"/><state id="a1"/><probabilities>.5 .5</probabilities></cpt>
    <deterministic id="b"><state id="b0"/><state id="b1"/><state id="b2"/><parents>a</parents>
      <resultingstates>b2 b0</resultingstates></deterministic>
    <cpt id="c"><state id="c0"/><state id="c1"/><parents>a b</parents>
      <probabilities>.1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4</probabilities></cpt>
    </nodes></smile>"""
    found = read(saved(tmp_path, text)).posterior("c", pd.DataFrame({"a": ["a0", "a1"]}))
    np.testing.assert_allclose(found["c0"], [0.3, 0.4])


def test_xdsl_from_agrum_is_not_misread(tmp_path):
    gum = pytest.importorskip("pyagrum")
    gum.saveBN(gum.fastBN("a->c<-b"), str(tmp_path / "network.xdsl"))
    with pytest.raises(DataError, match="saved by aGrUM"):
        read(tmp_path / "network.xdsl")


def test_bif_dialects(tmp_path):
    text = """network "old style" { property "a; b"; } /* variable x { */
    probability ( "b" "a one" ) { table 0.1 0.2 0.9 0.8; } // own state slowest
    variable a one { type discrete[2] { very low, high }; property position = (1, 2); }
    variable "b" { type discrete [ 2 ] { "x" "y" }; }
    variable c { type discrete [ 2 ] { x, y }; }
    probability ( a one ) { table 0.5, 0.5; }
    probability ( c | a one, b ) { (very low, y) 1, 0; default 0.3, 0.7; }"""
    network = read(saved(tmp_path, text))
    assert network["a one"].states == ("very low", "high")
    np.testing.assert_allclose(network["b"].probabilities[:, 0], [0.1, 0.2])
    np.testing.assert_allclose(network["c"].probabilities[..., 0], [[0.3, 1], [0.3, 0.3]])


def test_hugin_classes_and_unlabelled_states(tmp_path):
    text = """% saved by hand
    class ward { inputs = (); discrete node age { states = ("" ""); subtype = interval;
    state_values = (0 65 120); } potential (age |) { data = (3 1); } }"""
    assert read(saved(tmp_path, text))["age"].states == ("0 - 65", "65 - 120")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_files_as_other_systems_save_them(tmp_path, encoding, ending):
    network = chain(["âge", "décès"], ["très bas", "élevé"])
    for format in FORMATS:
        text = dumps(network, format).replace("\n", ending)
        assert_same(read(saved(tmp_path, text, encoding=encoding)), network)


def test_packed_files_are_read_up_to_the_limit(tmp_path):
    network, path = random_network(0), tmp_path / "network.bif.gz"
    path.write_bytes(gzip.compress(dumps(network, "bif").encode()))
    assert_same(read(path), network)
    path.write_bytes(gzip.compress(b" " * 33_000_000, 1))
    with pytest.raises(LimitError, match="32 MB"):
        read(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(yes) 0.25, 0.75;", "", "'b' given a = yes are missing"),
        ("0.25, 0.75", "0.25, 0.25", "given a = yes add up to 0.5"),
        ("0.25, 0.75", "0,25, 0,75", "4 numbers where 2 belong"),
        ("0.25, 0.75", "-0.25, 1.25", "negative"),
        ("0.25", "low", "'low'"),
        ("(yes)", "(no)", "gives a row twice"),
        ("(yes)", "(maybe)", "row for 'maybe'"),
        ("b | a", "b | c", "'c', not declared"),
        ("0.75;", "0.75", "Line 15 has '}' where ';' should be"),
        ("( a ) {\n  table", "( a | b ) {\n  default", "cycle"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    network = Network([table("a", [], [1, 1]), table("b", ["a"], [[1, 1], [1, 3]])])
    with pytest.raises(DataError, match=f"^network.txt: .*{message}"):
        read(saved(tmp_path, dumps(network, "bif").replace(old, new)))


def test_a_huge_table_is_refused_before_it_is_made(tmp_path):
    names = [f"v{n}" for n in range(30)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    text += f"probability ({' '.join(names)}) {{ default 0.5 0.5; }}"
    with pytest.raises(LimitError, match="5,000,000 cells"):
        read(saved(tmp_path, text))


def test_xml_entities_are_never_expanded(tmp_path):
    text = '<!DOCTYPE BIF [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><BIF>&b;</BIF>'
    with pytest.raises(DataError, match="own XML entity, 'a'"):
        read(saved(tmp_path, text))


def test_xml_default_attributes_are_not_copied_to_every_tag(tmp_path):
    text = f'<!DOCTYPE BIF [<!ATTLIST a b CDATA "{"x" * 50_000}">]><BIF>{"<a/>" * 2000}</BIF>'
    tracemalloc.start()
    with pytest.raises(DataError, match="one XMLBIF"):
        read(saved(tmp_path, text))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70_000_000


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_files_give_a_network_or_a_data_error(tmp_path, format):
    network = Network([*random_network(1, size=4).nodes, *chain(["é"], ["<1", "a b"]).nodes])
    whole, chance, refused = dumps(network, format).encode(), random.Random(0), 0
    scraps = [
        b"",
        b"nan",
        b"1e999",
        b"\xff",
        b"\0",
        b"/*",
        *(bytes([c]) for c in b'{}()<>|;,"%=0\\'),
    ]
    for _ in range(400):
        start, other = chance.randrange(len(whole)), chance.randrange(len(whole))
        scrap = chance.choice([chance.choice(scraps), whole[other : other + chance.randrange(60)]])
        end = start + chance.choice([0, 1, 5, 40, len(whole)])
        (tmp_path / "damaged").write_bytes(whole[:start] + scrap + whole[end:])
        try:
            assert len(read(tmp_path / "damaged").sample(2)) == 2
        except DataError:
            refused += 1
    assert 100 < refused < 400


def test_each_problem_of_a_file_keeps_its_code_and_names_the_file(tmp_path):
    path = tmp_path / "two.bif"
    declared = [f"variable {name} {{ type discrete [ 2 ] {{ no, yes }}; }}" for name in "ab"]
    path.write_text("\n".join([*declared, "probability ( a ) { table 0.5, 0.2; }"]))
    with pytest.raises(DataError) as raised:
        read(path)
    found = [(m.place.file, m.parameters["problem"].code) for m in raised.value.messages]
    assert found == [("two.bif", "network.row_total"), ("two.bif", "network.no_table")]

"""Tables as people and programs save them."""

import numpy as np
import pytest

import jetviz
from jetviz.importers.options import Question

HEADER = ["t [us]", "x [mm]", "z [mm]", "u [m/s]", "w [m/s]"]
ROWS = [
    [t, x / 2 - 0.75, z / 2 + 0.25, x + t / 4, 100.5 + 10 * z + x] for t in (10, 2) for x in range(4) for z in range(3)
]


def text(header=HEADER, rows=ROWS, delimiter=",", mark="."):
    return (
        "\n".join([delimiter.join(header), *(delimiter.join(str(v).replace(".", mark) for v in row) for row in rows)])
        + "\n"
    )


def tecplot(packing):
    lines = ['TITLE = "A ZONE of flow"', 'VARIABLES = "X mm", "Z mm"', '"U m/s" "W m/s"']
    for t in (10, 2):
        rows = np.array([row[1:] for row in ROWS if row[0] == t])
        shared = packing == "BLOCK" and t == 2
        lines += [
            f'ZONE T="t = {t}", I=3, J=4',
            f" DATAPACKING={packing}, SOLUTIONTIME={t}" + ", VARSHARELIST=([1-2]=1)" * shared,
        ]
        lines += [
            " ".join(map(str, row)) for row in (rows if packing == "POINT" else rows.T[2 * shared :].reshape(-1, 6))
        ]
    return "\n".join(lines)


SAME = {
    "plain": text(),
    "excel": "\ufeff" + text(delimiter=";", mark=",").replace("\n", "\r\n"),
    "tabs": text(delimiter="\t", mark=","),
    "spaces": text(delimiter="   "),
    "commented header": "# run 7, 2 March\n# " + text(delimiter=" "),
    "title and gaps": "Run 7\n\n" + text().replace("\n2,", "\n,,,,\n2,", 1) + "\n\n",
    "units row": text(["t,x,z,u,w\nµs", "mm", "mm", "m/s", "m/s"]),
    "suffixes": text(["time_us", "x_mm", "z_mm", "Vx (m/s)", "Velocity Z [m s-1]"]),
    "capitals": text([name.upper() for name in HEADER]),
    "units twice": text([",".join(HEADER) + "\nus", "mm", "mm", "-", "-"]),
    "quoted": text([f'"{name}"' for name in HEADER], [[f'"{v}"' for v in row] for row in ROWS], mark=","),
    "labels and an index": text(["", *HEADER, "note"], [[n, *row, "ok"] for n, row in enumerate(ROWS)]),
    "trailing commas": text().replace("\n", ",\n"),
    "shuffled": text(rows=np.random.default_rng(0).permutation(ROWS).tolist()),
    "tecplot points": tecplot("POINT"),
    "tecplot blocks": tecplot("BLOCK"),
}


@pytest.fixture
def bring(tmp_path):
    def run(content, **options):
        (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return jetviz.import_case(tmp_path / "table.csv", tmp_path / "case.nc", time_unit="us", **options)["slice"]

    return run


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_case(form, bring):
    view = bring(SAME[form])
    assert list(view.data_vars) == ["u", "w"]
    np.testing.assert_allclose(view.time, [2e-6, 10e-6])
    np.testing.assert_allclose(view.x, [-0.75e-3, -0.25e-3, 0.25e-3, 0.75e-3])
    np.testing.assert_allclose(view.u[:, 0], [[0.5, 1.5, 2.5, 3.5], [2.5, 3.5, 4.5, 5.5]])
    np.testing.assert_allclose(view.w[0, :, 1], [101.5, 111.5, 121.5])


def test_a_jet_down_the_y_axis_flips_its_velocity_too(bring):
    rows = [[t, x, -z, u, -w] for t, x, z, u, w in ROWS]
    view = bring(text(["t [us]", "x [mm]", "y [mm]", "u [m/s]", "v [m/s]"], rows))
    np.testing.assert_allclose(view.w[0, :, 1], [101.5, 111.5, 121.5])


def test_empty_cells_and_absent_rows_are_missing_values(bring):
    view = bring(text(rows=[[*ROWS[0][:4], ""], *ROWS[2:]]))
    assert np.isnan(view.w[1, :, 0]).values.tolist() == [True, True, False]
    assert int(view.u.isnull().sum()) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text().replace("111.5", "1l1.5", 1), "line 6 has '1l1.5' under 'w"),
        (text()[:-11], "cut short"),
        (text() + "2,0.75,1.25,9,9\n", "repeats a point"),
        (text().replace("\n10,-0.25,", "\n10,,", 1), "Line 5 .* lacks a coordinate"),
        (text().replace("z [mm]", "z [kg]"), "no unit for z"),
        (text().encode("utf-16"), "not UTF-8"),
        (tecplot("POINT")[:-30], "header promises"),
        ("Dear all,\nsee attached.", "no rows of numbers"),
        (b"", "is empty"),
    ],
)
def test_a_bad_table_is_named(content, message, bring, tmp_path):
    with pytest.raises(jetviz.JetvizError, match=message):
        bring(content)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (text(["t", "x", "z", *HEADER[3:]]), "length_unit"),
        (text([*HEADER[:3], "u", "w"]), "units"),
        (text(["a", "b", "c", "d", "e"]), "fields"),
        (text(rows=[[*row[:4], "1,250"] for row in ROWS], delimiter="\t"), "decimal"),
    ],
)
def test_what_is_ambiguous_is_asked(content, option, bring):
    with pytest.raises(Question) as question:
        bring(content)
    assert question.value.option == option

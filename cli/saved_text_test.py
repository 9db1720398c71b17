"""Every text input reads the same however an editor saved it, and in any locale."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("here")

BAL = "2 1 2\n0 0 1.5 2.25\n1 0 -3.5 4\n0 0 0 0 0 -5 500.5 0 0\n0 0.1 0 1 0 -5 500.5 0 0\n0.1 0 1\n"
G2O = "VERTEX_SE2 1000 0 0 0\nVERTEX_SE2 2000 1.5 0 0.25\nEDGE_SE2 1000 2000 1.25 0 0 1 0 0 1 0 1\n"

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: re.sub(r"(?m)^|$", "\t", text.replace(" ", "\t ")),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "comments": lambda text: "# By hand\n" + text.replace("\n", " # 1 2\n#Next\n"),
    "no last newline": lambda text: text.rstrip("\n"),
}


def select(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(params=["model", "bal", "g2o", "pairs", "images", "project"])
def reading(request, ours, shoot):
    """Some clean files by name, and a function that runs a command on them and gives its result."""
    first, second, third = shoot.names[:3]

    def convert(status):
        said = ours.model_converter(
            input_path=".", output_path="b", output_type="BIN", status=status
        )
        return said if status else files_in("b")

    def optimize(status):
        said = ours.optimize("in.txt", "out.txt", status=status)
        return said if status else re.sub(" #.*", "", Path("out.txt").read_text()).split()

    def match(status):
        shutil.copy("features.db", "new.db")
        said = ours.matches_importer(
            database_path="new.db", match_list_path="in.txt", status=status
        )
        return said if status else ("passed" in said, select("new.db", "SELECT * FROM matches"))

    def extract(*options, status):
        Path("new.db").unlink(missing_ok=True)
        options += ("--SiftExtraction.max_image_size=64", "--database_path=new.db")
        said = ours.feature_extractor(*options, image_path="images", status=status)
        return said if status else (said[-60:], select("new.db", "SELECT * FROM images, cameras"))

    if request.param == "model":
        ours.model_converter(input_path="0", output_path="text", output_type="TXT")
        return {name: data.decode() for name, data in files_in("text").items()}, convert
    text, run = {
        "bal": (BAL, optimize),
        "g2o": (G2O, optimize),
        "pairs": (f"{first} {second}\n{third} {second}\n", match),
        "images": (
            f"{first}\n{third}\n",
            lambda status: extract("--image_list_path=in.txt", status=status),
        ),
        "project": (
            "[ImageReader]\ncamera_model=PINHOLE\ncamera_params=500.5, 510, 300, 200\n",
            lambda status: extract("--project_path=in.txt", status=status),
        ),
    }[request.param]
    return {"in.txt": text}, run


def test_each_form_reads_as_the_clean_one(reading):
    files, run = reading

    def read(form, encoding="utf-8", status=0):
        for name, text in files.items():
            Path(name).write_bytes(form(text).encode(encoding))
        return run(status)

    clean = read(str)
    for name, form in FORMS.items():
        assert read(form) == clean, name
    assert ".txt: it is UTF-16" in read(FORMS["crlf"], "utf-16", status=1)


def test_a_list_may_come_through_a_pipe(shoot):
    command = "tiepoint feature_extractor --database_path new.db --image_path images"
    subprocess.run(
        ["bash", "-c", f"{command} --image_list_path <(ls images | head -1)"], check=True
    )
    assert select("new.db", "SELECT name FROM images") == [(shoot.names[0],)]


IN_A_LOCALE = """
import locale, sys
import tiepoint as tp
locale.setlocale(locale.LC_ALL, "")
assert locale.localeconv()["decimal_point"] == sys.argv[2]
out = sys.argv[1]
tp.read_model("text").write(out, text=True)
tp.reconstruct("images", "run", camera="simple_pinhole: 540.5, +300, 200", max_features=300)
"""


def test_a_decimal_comma_in_the_locale_changes_nothing(ours, here):
    """Turkish also has a capital I that is not that of i."""
    if not Path("/usr/share/i18n/locales/tr_TR").exists():
        pytest.skip("needs the package locales")
    Path("numbers").write_text(
        'LC_CTYPE\ncopy "tr_TR"\nEND LC_CTYPE\nLC_NUMERIC\ncopy "tr_TR"\nEND LC_NUMERIC\n'
    )
    subprocess.run(["localedef", "-c", "--quiet", "-inumbers", "-fISO-8859-9", "./tr"], check=False)
    ours.model_converter(input_path="0", output_path="text", output_type="TXT")
    Path("bal").write_text(BAL)
    Path("g2o").write_text(G2O)
    plain = {key: value for key, value in os.environ.items() if not key.startswith(("LC_", "LANG"))}
    turkish = plain | {"LOCPATH": str(here), "LC_NUMERIC": "tr", "LC_CTYPE": "tr"}
    for out, point, environment in (("plain", ".", plain), ("turkish", ",", turkish)):
        subprocess.run([sys.executable, "-c", IN_A_LOCALE, out, point], env=environment, check=True)
        shutil.copy("run/sparse/0/cameras.bin", out)
        for name in ("bal", "g2o"):
            subprocess.run(
                ours.words("optimize", name, f"{out}/{name}"), env=environment, check=True
            )
    assert files_in("plain") == files_in("turkish")

"""What a cell reads as does not depend on the rows that it is read with."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest

from tests.reading import read_text, refused

PLAIN_ROWS = 300  # past the rows from which the layout is told


@pytest.mark.parametrize("delimiter", ",\t ")
@pytest.mark.parametrize("odd", ["007", "-0", "+7", "0x7", "0xFFFFFFF", "0XFFFFFFF", "9" * 20])
def test_a_late_id_that_is_no_plain_integer_stays_as_written(tmp_path, delimiter, odd):
    text = f"7{delimiter}10\n" * PLAIN_ROWS + f"{odd}{delimiter}-7\n"
    assert read_text(tmp_path, text).rows[-2:] == [("7", "10"), (odd, "-7")]


def test_a_late_hex_time_is_refused(tmp_path):
    with refused(f"line {PLAIN_ROWS + 2}: time '0xFFFFFFF'"):
        read_text(tmp_path, "src,dst,time\n" + "1,2,268435450\n" * PLAIN_ROWS + "1,2,0xFFFFFFF\n")


def test_long_fields_with_one_longer_than_arrow_reads_at_once(tmp_path):
    ids = [f"user-{number:040}" for number in range(6000)]
    ids[5000] *= 4000
    text = "src,dst\n" + "".join(f"{each},{ids[0]}\n" for each in ids)
    assert read_text(tmp_path, text).rows == [(each, ids[0]) for each in ids]


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: f"{t:%d/%m/%Y %H:%M:%S}",
        lambda t: f"{t.month}/{t.day}/{t.year} {t.hour % 12 or 12}:{t:%M:%S %p}",
        lambda t: f"{t:%a}, {t.day} {t:%B %Y %H:%M:%S} GMT",
        lambda t: f"{t:%d.%m.%Y %H:%M:%S}.{'0' * (1 + t.day % 11)}",
        lambda t: f"{t - timedelta(minutes=90):%d.%m.%Y %H:%M:%S}-01:30" if t.day % 2 else str(t),
    ],
)
def test_dates_of_many_shapes(tmp_path, spell):
    start = datetime(2023, 12, 14, tzinfo=UTC)
    times = [start + timedelta(seconds=step * 100_003) for step in range(400)]
    text = "src;dst;time\n" + "".join(f"1;2;{spell(time)}\n" for time in times)
    assert [row[2] for row in read_text(tmp_path, text).rows] == [t.timestamp() for t in times]


def test_fractions_of_every_length(tmp_path):
    digits = ["1234567891"[:count] for count in range(1, 11)]
    text = "src;dst;time\n" + "".join(f"1;2;13/01/1970 00:00:00,{each}\n" for each in digits)
    wanted = [12 * 86400 + Fraction(f"0.{each[:9]}") for each in digits]
    assert [row[2] for row in read_text(tmp_path, text).rows] == wanted


def test_a_digit_in_the_format_must_be_that_digit(tmp_path):
    text = "src,dst,time\n1,2,02/01/1970\n"
    assert read_text(tmp_path, text, time_format="%d/%m/19%y").rows == [(1, 2, 86400)]
    with refused("line 3: time '02/01/2070'"):
        read_text(tmp_path, text + "1,2,02/01/2070\n", time_format="%d/%m/19%y")

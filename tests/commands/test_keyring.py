from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from commands.keyring import Keyring
from domain.refusals import Refusal


def test_servers_that_start_together_make_one_private_key(tmp_path):
    file, together = tmp_path / "new" / "crewlog.key", Barrier(8)

    def derive(_):
        together.wait()
        return Keyring(file).derive("signing")

    with ThreadPoolExecutor(8) as pool:
        [key] = set(pool.map(derive, range(8)))

    assert key != Keyring(file).derive("encrypting")
    assert (file.stat().st_mode & 0o777, list(file.parent.iterdir())) == (0o600, [file])


def test_a_key_that_an_editor_saved_again_is_the_same_key(tmp_path):
    file = tmp_path / "crewlog.key"
    key = Keyring(file).derive("signing")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().strip() + b"\r\n")

    assert Keyring(file).derive("signing") == key


def test_a_damaged_key_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "crewlog.key").write_text("abc1")

    with pytest.raises(Refusal):
        Keyring(file).derive("signing")
    assert file.read_text() == "abc1"

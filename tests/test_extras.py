import json

import pytest

from crowdfeel.errors import InputError
from crowdfeel.extras import require


def test_an_installed_module_is_returned():
    assert require("json", "faces") is json


def test_a_missing_one_names_the_command_that_installs_it():
    with pytest.raises(InputError, match=r'pip install "\.\[faces\]".*\npip install "dlib>=\d+"$'):
        require("a_module_that_nobody_has", "faces")

import json

import pytest

from crowdfeel import InputError, inspect
from tests.data.exports.samples import judged, write

OWN = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,"
    "RequesterAnnotation,AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,"
    "NumberOfSimilarHITs,LifetimeInSeconds,AssignmentId,WorkerId,AssignmentStatus,AcceptTime,"
    "SubmitTime,AutoApprovalTime,ApprovalTime,RejectionTime,RequesterFeedback,WorkTimeInSeconds,"
    "LifetimeApprovalRate,Last30DaysApprovalRate,Last7DaysApprovalRate,"
    "Input.image_url,Input.emotion"
)
LABELS = ("calm", "wild")
FORMS = {
    "plain": lambda pick: {"pick": pick},
    "classifier": lambda pick: {"category": {"label": pick}},
    "radio buttons": lambda pick: {"pick": {label: label == pick for label in LABELS}},
    "radio group": lambda pick: {label: {"on": label == pick} for label in LABELS},
}


def batch(tmp_path, forms, as_json=False):
    """Write the forms of A, of B and then twice of C, whose work is rejected in either way."""
    rows = []
    for k, form in enumerate(forms):
        answers = {"Answer.taskAnswers": json.dumps([form])} if as_json else columns(form, "Answer")
        rows.append(
            {"HITId": "3H", "Keywords": "image, tag", "WorkerId": "ABCC"[k], "Reward": "$0.01"}
            | {"AssignmentStatus": ["Approved", "Submitted", "Rejected", "Submitted"][k]}
            | {"WorkTimeInSeconds": 5 + k, "Input.image_url": "a.jpg", "Input.emotion": "fear"}
            | {"Reject": "Too quick" * (k == 3)}
            | answers
        )
    return write(tmp_path / "b.csv", [*OWN.split(","), *answers, "Approve", "Reject"], rows)


def columns(form, name):
    if not isinstance(form, dict):
        return {name: form if isinstance(form, str) else json.dumps(form)}
    return {k: v for key in form for k, v in columns(form[key], f"{name}.{key}").items()}


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_votes_that_were_not_rejected(tmp_path, form, as_json):
    path = batch(tmp_path, map(FORMS[form], ["calm", "wild", "wild", "wild"]), as_json)
    assert judged(path) == [("a.jpg", "A", "calm"), ("a.jpg", "B", "wild")]


@pytest.mark.parametrize("as_json", [False, True])
def test_buttons_of_a_scale_and_boxes_of_one_name(tmp_path, as_json):
    form = {"stars": {"1": False, "2": True}, "tags": {"calm": True, "odd": False, "wild": True}}
    path = batch(tmp_path, [form], as_json)
    assert judged(path, "answer", score="Answer.stars") == [(2,)]
    assert judged(path, "answer", labels="Answer.tags") == [("calm",), ("wild",)]


def test_a_box_of_consent_does_not_become_a_label(tmp_path):
    forms = [FORMS["radio group"](pick) | {"consent": {"on": True}} for pick in LABELS]
    path = batch(tmp_path, forms)
    votes = judged(path, "answer", labels="Answer.calm.on,Answer.wild.on")
    assert votes == [("Answer.calm.on",), ("Answer.wild.on",)]
    with pytest.raises(InputError, match=r"no.* .Answer\.choice"):
        inspect(path, labels="Answer.choice")


def test_bars_part_choices_and_braces_are_no_answer(tmp_path):
    path = batch(tmp_path, [{"pick": "calm|wild"}, {"pick": "{}"}])
    assert judged(path) == [("a.jpg", "A", "calm"), ("a.jpg", "A", "wild")]


def test_a_form_that_was_cut_short_is_refused(tmp_path):
    path = batch(tmp_path, map(FORMS["plain"], LABELS), as_json=True)
    path.write_text(path.read_text().replace('wild""}]', "wi"))
    with pytest.raises(InputError, match=r"row 3, column 'Answer\.taskAnswers'"):
        inspect(path)

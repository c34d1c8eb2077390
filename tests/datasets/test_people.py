import pytest
from django.urls import reverse
from django.utils import timezone

from datasets import audit, members
from datasets.access import role_in
from datasets.activity import start_job
from datasets.catalogue import create_dataset
from datasets.models import Role
from msod_site.accounts.models import User
from msod_site.errors import UserError
from tests.factories import PASSWORD, add_sample, box

ACCOUNT = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


def link(dataset, role):
    return reverse("datasets:join", args=[members.invite(dataset, role)])


def test_an_invitation_admits_one_person_with_its_role(client, dataset):
    url = link(dataset, Role.REVIEWER)
    assert client.post(url, ACCOUNT).url == dataset.get_absolute_url()
    assert role_in(dataset, User.objects.get()) == Role.REVIEWER
    client.logout()
    assert client.post(url, ACCOUNT | {"username": "second"}).status_code == 400
    assert User.objects.count() == 1


def test_an_expired_invitation_admits_nobody(client, dataset):
    url = link(dataset, Role.ANNOTATOR)
    dataset.invitations.update(expires_at=timezone.now())
    assert "expired" in client.post(url, ACCOUNT).text
    assert not User.objects.exists()


def test_an_invitation_never_lowers_a_role(client_of, dataset, admin):
    client_of(admin).post(link(dataset, Role.ANNOTATOR))
    assert role_in(dataset, admin) == Role.ADMIN


def test_the_last_admin_cannot_be_removed(dataset, admin):
    with pytest.raises(UserError, match="only admin"):
        members.change_role(admin.memberships.get(), None)


def test_another_datasets_files_are_not_served_through_ones_own(client_of, dataset, outsider):
    sample, own = add_sample(dataset, "a", mask=box()), outsider.memberships.get().dataset_id
    for url in (
        reverse("datasets:picture", args=[own, sample.current_id, "rgb"]),
        reverse("datasets:original", args=[own, sample.current_id, 0]),
        reverse("datasets:mask", args=[own, sample.ground_truth.mask_id]),
        reverse("datasets:sample", args=[own, sample.pk]),
    ):
        assert client_of(outsider).get(url).status_code == 404


def test_a_job_on_two_datasets_needs_a_role_in_both(client_of, dataset, admin):
    job = start_job([dataset, create_dataset("target")], "unused", "Shows the target's images", {})
    assert (
        client_of(admin).get(reverse("datasets:job", args=[dataset.pk, job.pk])).status_code == 404
    )


@pytest.mark.parametrize("name", ["", "a@1", "ORCHARD", "line\nbreak", "x" * 81])
def test_a_bad_dataset_name_is_refused(dataset, name):
    with pytest.raises(UserError):
        create_dataset(name)


def test_a_role_that_is_granted_is_logged_only_when_it_changes(dataset, admin, annotator):
    for _ in range(2):
        members.grant(dataset, annotator, Role.ADMIN, admin)
    assert role_in(dataset, annotator) == Role.ADMIN
    assert [each.change for each in audit.entries(dataset)] == ["Changed from annotator to admin."]

"""What a reviewer decides."""

from annotation.models import Assignment, Submission
from datasets import truth


def finish_correction(assignment: Assignment, submission: Submission) -> None:
    inputs = [assignment.start_mask] if assignment.start_mask else []
    truth.set_ground_truth(submission.mask, "corrected", inputs=inputs, user=assignment.user)

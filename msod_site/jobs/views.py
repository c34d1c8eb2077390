from collections import Counter, defaultdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from msod_site.jobs import dispatch
from msod_site.jobs.models import Job, Queue, Status, Worker


@require_safe
def workers(request: HttpRequest) -> HttpResponse:
    """A job's title names its dataset, so only site admins see titles here."""
    return render(request, "jobs/workers.html", workload())


def workload() -> dict[str, Any]:
    alive = dispatch.live_workers()
    jobs = Job.objects.only("title", "queue", "home", "worker", "progress").order_by("pk")
    running, queued = jobs.filter(status=Status.RUNNING), jobs.filter(status=Status.QUEUED)
    by_worker, stuck = defaultdict(list), defaultdict(list)
    for job in running:
        by_worker[job.worker].append(job)
    for job in queued:
        stuck[dispatch.obstacle(job, alive)].append(job)
    stuck.pop("", None)
    under_way, waiting = (Counter(job.queue for job in some) for some in (running, queued))
    return {
        "workers": [
            {"worker": worker, "alive": worker in alive, "jobs": by_worker[worker.name]}
            for worker in Worker.objects.order_by("name")
        ],
        "queues": [
            {
                "queue": queue,
                "workers": sum(queue in worker.queues for worker in alive),
                "running": under_way[queue],
                "waiting": waiting[queue],
            }
            for queue in Queue
        ],
        "stuck": stuck.items(),
    }

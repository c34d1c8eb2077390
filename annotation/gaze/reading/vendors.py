"""Each tracker's tables, as data. The first layout that fits a header is taken."""

from dataclasses import replace

from annotation.gaze.reading.layouts import Layout


def _xy(pattern: str, suffix: str = "") -> dict[str, str]:
    """The patterns of both coordinates, from one with # for the axis."""
    return {axis + suffix: pattern.replace("#", axis) for axis in "xy"}


_PRO_LAB_NAMES = {
    "observer": "participantname|participant|recordingname",
    "recording": "recordingname",
    "stimulus": "presentedmedianame|presentedstimulusname|recordingmedianame",
    "scene": "presentedstimulusname",
    "start": "recordingtimestamp|computertimestamp",
    "screen_x": "recordingresolutionwidth(px)?",
    "screen_y": "recordingresolutionheight(px)?",
}
_PRO_LAB_BOX = {
    "left": "presentedmediapositionx(dacspx|px)?",
    "top": "presentedmediapositiony(dacspx|px)?",
    "width": "presentedmediawidth(px)?",
    "height": "presentedmediaheight(px)?",
}
_PRO_LAB_EVENTS = _PRO_LAB_NAMES | {
    "index": "eyemovementtypeindex",
    "duration": "gazeeventduration|eyemovementeventduration",
}
_ON_SCREEN = _xy("fixationpoint#(dacspx|px)?")
_IN_CAMERA = _xy("fixationpoint#(mcspx|px)?")
_GLASSES = "gazepoint3dx.*|pupilposition(left|right)x.*|gyrox.*"


def _pro_lab(needs: dict[str, str]) -> Layout:
    return Layout(
        "tobii-prolab-{container}",
        needs | {"kind": "eyemovementtype"},
        _PRO_LAB_EVENTS,
        rows="repeats",
        keep="fixation",
        unit=None,
    )


_PRO_LAB = [
    replace(_pro_lab(_xy("mappedfixation#.*")), space="media_px", snapshots=True),
    replace(_pro_lab(_IN_CAMERA | {"sign": _GLASSES}), space="camera"),
    replace(
        _pro_lab(_IN_CAMERA | {"sign": "recordingmedianame"}),
        space="camera",
        unless="presentedmedianame",
    ),
    _pro_lab(_ON_SCREEN | _PRO_LAB_BOX),
    replace(_pro_lab(_xy("fixationpoint#mcsnorm")), space="media_norm"),
    replace(_pro_lab(_xy("fixationpoint#mcspx")), space="media_px"),
    _pro_lab(_ON_SCREEN),
    # Exported without fixation points, but with the tracker's own classes.
    replace(
        _pro_lab(_xy("gazepoint#(dacspx)?") | {"index": "eyemovementtypeindex"}),
        may_have=_PRO_LAB_EVENTS | _PRO_LAB_BOX,
        unless=f"{_GLASSES}|recordingmedianame",
        averaged=True,
    ),
    Layout(
        "tobii-prolab-metrics",
        _xy("fixationpoint#") | {"kind": "eventtype", "duration": "duration", "start": "start"},
        {
            "observer": "participant",
            "recording": "recording",
            "stimulus": "media",
            "index": "eventindex",
            "trial": "interval",
        },
        space="media_norm",
        rows="repeats",
        keep="fixation",
    ),
]

_STUDIO_3 = {
    "observer": "participantname|recordingname",
    "recording": "recordingname",
    "stimulus": "medianame",
    "start": "recordingtimestamp",
    "screen": "recordingresolution",
    "left": "mediaposx(adcspx)?",
    "top": "mediaposy(adcspx)?",
    "width": "mediawidth",
    "height": "mediaheight",
}
_STUDIO_3_EVENTS = _STUDIO_3 | {
    "kind": "gazeeventtype",
    "index": "fixationindex",
    "duration": "gazeeventduration",
}
_STUDIO_2 = _STUDIO_3 | {"stimulus": "stimuliname", "start": "timestamp", "index": "fixationindex"}
_STUDIO_2_NEEDS = _xy("mappedfixationpoint#") | {"duration": "fixationduration"}

_STUDIO = [
    Layout(
        "tobii-studio3-tsv",
        _xy("fixationpoint#mcspx") | {"sign": "gazeeventtype|fixationindex"},
        _STUDIO_3_EVENTS,
        space="media_px",
        as_shown=True,
        rows="repeats",
        keep="fixation",
    ),
    Layout(
        "tobii-studio3-tsv",
        _xy("gazepoint#adcspx") | {"sign": "gazeeventtype|fixationindex"},
        _STUDIO_3_EVENTS,
        rows="repeats",
        averaged=True,
        keep="fixation",
    ),
    Layout(
        "tobii-studio2-alldata",
        _STUDIO_2_NEEDS | {"sign": "gazepointx(left|right)?|number"},
        _STUDIO_2,
        space="media_px",
        as_shown=True,
        rows="repeats",
    ),
    Layout(
        "tobii-studio2-fixations",
        _STUDIO_2_NEEDS,
        _STUDIO_2,
        space="media_px",
        as_shown=True,
        rows="repeats",
    ),
    Layout(
        "tobii-studio2-fixations",
        _xy("fixationpoint#") | {"duration": "fixationduration", "index": "fixationindex"},
        _STUDIO_2,
        rows="repeats",
    ),
    Layout(
        "tobii-clearview-fxd",
        _xy("gazepoint#") | {"duration": "duration", "sign": "fixnumber"},
        {"start": "timestamp"},
    ),
    Layout(
        "tobii-clearview-cmd",
        _xy("gazepoint#") | {"index": "fixation", "start": "timestamp"},
        rows="repeats",
    ),
]

_DATA_VIEWER = Layout(
    "eyelink-dataviewer",
    _xy("currentfix#") | {"sign": "currentfixduration|currentfixend"},
    {
        "duration": "currentfixduration",
        "start": "currentfixstart",
        "end": "currentfixend",
        "observer": "recordingsessionlabel|datafile",
        "trial": "trialindex|triallabel",
        "eye": "eyeused",
    },
    trials_restart=True,
    own_columns=True,
)

_SMI_NAMES = {"observer": "participant|subject", "stimulus": "stimulus", "trial": "trial"}
_SMI = [
    Layout(
        "smi-begaze-events",
        _xy("location#") | {"kind": "eventtype", "duration": "duration", "start": "start"},
        {"trial": "trial", "eye": "eventtype"},
        keep="fixation( [lrb])?",
        unit="us",
        duration_unit="us",
        message_column=4,
    ),
    Layout(
        "smi-begaze-statistics",
        _xy("(fixation|visualintake)position#(px)?|position#(px)?")
        | {"duration": "eventduration|fixationduration"},
        _SMI_NAMES
        | {"kind": "category", "eye": "eyelr", "start": "eventstarttrialtime|fixationstart"},
        keep="fixation|visual intake",
    ),
    *(
        Layout(
            "smi-begaze-samples",
            _xy(f"pointofregard{eye}#(px)?") | {"kind": f"category{eye}", "start": "recordingtime"},
            _SMI_NAMES | {"index": f"index{eye}", "recording": "stimulus"},
            rows="repeats",
            keep="fixation|visual intake",
        )
        for eye in ("left", "binocular", "right")
    ),
]

_GAZEPOINT = Layout(
    "gazepoint-fixations",
    _xy("fpog#") | {"duration": "fpogd", "index": "fpogid"},
    {"kind": "fpogv", "start": "fpogs", "stimulus": "medianame", "trial": "mediaid|medianame"},
    space="screen_norm",
    rows="growing",
    keep=r"1([.,]0*)?|true",
    unit="s",
    duration_unit="s",
    observer_in_name=r"(.+?)[_ ](?:all_gaze|fixations)",
)

_SURFACE = r"_on_surface_(.+)"
_CORE_NEEDS = _xy("normpos#") | {"duration": "duration", "start": "starttimestamp"}
_CLOUD = {"observer": "recordingid", "trial": "sectionid", "start": "starttimestamp"}
_PUPIL = [
    Layout(
        "pupil-core-surface",
        _CORE_NEEDS | {"index": "fixationid|id", "sign": "onsu?rf|xscaled"},
        space="media_norm",
        origin="bottom_left",
        rows="repeats",
        unit="s",
        stimulus_in_name=_SURFACE,
    ),
    Layout("pupil-core-fixations", _CORE_NEEDS, space="camera", origin="bottom_left", unit="s"),
    Layout(
        "pupil-cloud-surface",
        _xy("fixation#normalized") | {"duration": "duration"},
        _CLOUD,
        space="media_norm",
        stimulus_in_name=_SURFACE,
    ),
    Layout(
        "pupil-cloud-reference-image",
        _xy("fixation#px") | {"duration": "duration", "sign": "fixationdetectedinreferenceimage"},
        _CLOUD,
        space="media_px",
    ),
    Layout(
        "pupil-cloud-fixations",
        _xy("fixation#px") | {"duration": "duration", "sign": "fixationid"},
        _CLOUD,
        space="camera",
    ),
]

_OGAMA = Layout(
    "ogama-fixations",
    _xy("pos#") | {"duration": "length", "observer": "subjectname"},
    {"trial": "trialsequence|trialid", "start": "starttime"},
    own_columns=True,
)

_RAW = [
    replace(layout, rows="samples")
    for layout in (
        Layout(
            "raw-tobii-sdk-tsv",
            _xy("lgazepos2d#") | {"start": "time|timestamp"},
            _xy("rgazepos2d#", "2"),
            space="screen_norm",
            unit=None,
        ),
        Layout(
            "raw-tobii-pro-sdk",
            _xy("leftgazepointondisplayarea#") | {"start": "(system|device)timestamp"},
            _xy("rightgazepointondisplayarea#", "2"),
            space="screen_norm",
            unit="us",
        ),
        Layout(
            "raw-tobii-glasses",
            _xy("gazepoint#(mcspx)?") | {"start": "recordingtimestamp", "sign": _GLASSES},
            _PRO_LAB_NAMES,
            space="camera",
            unit=None,
        ),
        Layout(
            "raw-tobii-studio3",
            _xy("gazepoint#adcspx") | {"start": "recordingtimestamp"},
            _STUDIO_3,
        ),
        Layout(
            "raw-tobii-prolab",
            _xy("gazepoint#(dacspx)?") | {"start": "recordingtimestamp"},
            _PRO_LAB_NAMES | _PRO_LAB_BOX,
            unit=None,
        ),
        Layout(
            "raw-smi-iview",
            _xy("lpor#px|bpor#px|rpor#px") | {"start": "time", "kind": "type"},
            _xy("rpor#px", "2") | {"trial": "trial"},
            keep="smp",
            unit="us",
            message_column=3,
        ),
        Layout(
            "raw-pupil-core-surface",
            _xy("#norm") | {"start": "gazetimestamp"},
            space="media_norm",
            origin="bottom_left",
            unit="s",
            stimulus_in_name=_SURFACE,
        ),
        Layout(
            "raw-pupil-core",
            _xy("normpos#") | {"start": "gazetimestamp"},
            space="camera",
            origin="bottom_left",
            unit="s",
        ),
    )
]

# The headings that people give their own tables. They also fill in the form that maps columns.
PLAIN = Layout(
    "table",
    _xy("#|#px|fix(ation)?#") | {"duration": "durationms|fix(ation)?durationms"},
    {
        "observer": "observer|subject|participant|(observer|subject|participant)(id|name)",
        "stimulus": "stimulus|image|picture|sample|(stimulus|image|file)name",
        "trial": "trial",
        "start": "startms|onsetms",
    },
    space="media_px",
)

LAYOUTS = [*_PRO_LAB, *_STUDIO, _DATA_VIEWER, *_SMI, _GAZEPOINT, *_PUPIL, _OGAMA, *_RAW, PLAIN]

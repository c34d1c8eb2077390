"""Small exports of each tracker. Each holds the same two fixations, of 200 and 300 ms."""

import numpy as np


def table(text):
    return text.strip("\n").replace("|", "\t") + "\n"


PRO_LAB = table("""
Recording timestamp|Participant name|Recording name|Presented Stimulus name|Presented Media name|\
Presented Media position X (DACSpx)|Presented Media position Y (DACSpx)|Presented Media width|\
Presented Media height|Eye movement type|Gaze event duration|Eye movement type index|\
Fixation point X|Fixation point Y
5000000|Zoë|R1|Eyetracker Calibration||||||Fixation|200|1|100.5|50
5100000|Zoë|R1|||||||Fixation|200|1|100.5|50
5150000|Zoë|R1|a|a.png|40|20|800|600|Fixation|200|1|100.5|50
5200000|Zoë|R1|a|a.png|40|20|800|600|Saccade|50|1||
5250000|Zoë|R1|a|a.png|40|20|800|600|Fixation|300|2|1300|400
5350000|Zoë|R1|a|a.png|40|20|800|600|Fixation|300|2|1300|400
5450000|Zoë|R1|a|a.png|40|20|800|600|Fixation|300|2|1300|400
""")

ASC = """** CONVERTED FROM a.edf
MSG 10 DISPLAY_COORDS 0 0 1023 767
MSG 900 TRIALID 1
START 1000 LEFT RIGHT SAMPLES EVENTS
MSG 1010 6 !V IMGLOAD CENTER pictures/a b.png 512 384 800 600
1004 100.0 50.0 900.0
EFIX R 1000 1190 192 99.0 51.0 900
EFIX L 1004 1202 200 -100.5 50.0 900
EFIX L 1250 1548 300 . . 900
END 1600 SAMPLES EVENTS
"""

SMI_EVENTS = """[BeGaze]
Subject:\tP1
Stimulus:\ta.png

Table Header for Fixations:
Event Type,Trial,Number,Start,End,Duration,Location X,Location Y

UserEvent,1,1,90000000,# Message: started
Fixation L,1,1,90010000,90210000,200000,100.5,50.0
Fixation R,1,1,90010000,90210000,200000,101.5,50.0
Saccade L,1,1,90210000,90250000,40000,1,2,3,4,5,6
Fixation L,1,2,90250000,90550000,300000,300.0,400.0
"""

GAZEPOINT = """MEDIA_ID,MEDIA_NAME,TIME(2020/01/01 10:00:00),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,
0,a.png,0.1,0.24,0.5,0.0,0.1,1,1,
0,a.png,0.2,0.25,0.5,0.0,0.2,1,1,
0,a.png,0.22,0.9,0.9,0.0,0.22,1,0,
0,a.png,0.55,0.5,0.75,0.25,0.3,2,1,
"""

CORE_SURFACE = """world_index,fixation_id,start_timestamp,duration,norm_pos_x,norm_pos_y,on_surf
0,4,100.0,200,0.25,0.5,True
1,4,100.0,200,0.26,0.5,True
1,5,100.25,300,1.5,0.75,False
"""

CORE_CAMERA = """id,start_timestamp,duration,norm_pos_x,norm_pos_y
4,100.0,200,0.25,0.5
5,100.25,300,0.5,0.75
"""

BY_FORMAT = {
    "tobii-prolab-tsv": PRO_LAB,
    "tobii-prolab-metrics": table("""
Recording|Participant|Media|Event_type|EventIndex|Start|Duration|AOI|FixationPointX|FixationPointY
R1|P1|a.png|Fixation|1|0|200|face|0,25|0,5
R1|P1|a.png|Fixation|1|0|200|eye|0,25|0,5
R1|P1|a.png|Saccade|1|200|50|||
R1|P1|a.png|Fixation|2|250|300||0,5|0,75
"""),
    "tobii-studio3-tsv": table("""
ParticipantName|RecordingName|FixationIndex|GazeEventType|GazeEventDuration|\
FixationPointX (MCSpx)|FixationPointY (MCSpx)
P1|R1|1|Fixation|200||
P1|R1|1|Fixation|200||
P1|R2|1|Fixation|300|30|40
"""),
    "tobii-studio2-alldata": table("""
Timestamp|GazePointX|FixationIndex|StimuliName|MappedFixationPointX|MappedFixationPointY|\
FixationDuration
0|9|1|a.png|10|20|200
20|9|1|a.png|10|20|200
220|9||a.png|||
250|9|2|No media|30|40|300
"""),
    "tobii-studio2-fixations": table("""
Subject: P1
Coordinate unit: Pixels

FixationIndex|Timestamp|FixationDuration|MappedFixationPointX|MappedFixationPointY|
19|154|200|550|453|
20|403|300|616|453|
"""),
    "tobii-clearview-fxd": table("""
Subject: P1
Screen resolution: 1280 x 1024

Fix number|Timestamp|Duration|GazepointX|GazepointY

1|0|200|10|20
2|250|300|30|40
"""),
    "tobii-clearview-cmd": table("""
Timestamp|Fixation|GazepointX|GazepointY
0|1|9|20
100|1|11|20
200||50|50
300|2|30|40
400|2|30|40
500|2|30|40
"""),
    "pupil-cloud-reference-image": """duration [ms],fixation detected in reference image,\
fixation x [px],fixation y [px]
200,true,10,20
300,false,,
""",
    "eyelink-asc": ASC,
    "eyelink-dataviewer": table("""
RECORDING_SESSION_LABEL|EYE_USED|CURRENT_FIX_START|CURRENT_FIX_DURATION|CURRENT_FIX_X|\
CURRENT_FIX_Y|shown
s1|RIGHT|7|200|10.5|20|a.png
s1|RIGHT|5|300|.|.|b.png
"""),
    "smi-begaze-events": SMI_EVENTS,
    "smi-begaze-statistics": table("""
Participant|Stimulus|Category|Eye L/R|Event Duration [ms]|Fixation Position X [px]|\
Fixation Position Y [px]
P1|a.png|Fixation|Right|190|11|20
P1|a.png|Fixation|Left|200|10|20
P1|a.png|Saccade|Left|50|-|-
P1|a.png|Fixation|Left|300|30|40
"""),
    "smi-begaze-samples": table("""
RecordingTime [ms]|Participant|Category Binocular|Point of Regard Binocular X [px]|\
Point of Regard Binocular Y [px]
0|P1|Visual Intake|9|20
100|P1|Visual Intake|11|20
200|P1|Saccade|-|-
300|P1|Visual Intake|30|40
400|P1|Visual Intake|30|40
500|P1|Visual Intake|30|40
"""),
    "gazepoint-fixations": GAZEPOINT,
    "pupil-core-surface": CORE_SURFACE,
    "pupil-cloud-surface": """recording id,start timestamp [ns],duration [ms],\
fixation x [normalized],fixation y [normalized]
r1,1670410000000000000,200,0.25,0.5
r1,1670410000250000000,300,0.5,0.75
""",
    "ogama-fixations": "SubjectName;StartTime;Length;PosX;PosY\nP1;0;200;1;2\nP1;250;300;3;4\n",
    "table": "image,observer,x,y,duration_ms\na.png,1,10.5,20,200\na.png,2,30,40,300\n",
    "coco-search18-json": '[{"name": "a.jpg", "subject": 1, "X": [1, 2], "Y": [3, 4], '
    '"T": [200, 300]}]',
}


def write_osie(file):
    from scipy.io import savemat

    subjects = np.empty(2, object)
    subjects[:] = [
        {"fix_x": [10.5], "fix_y": [20.0], "fix_duration": [200]},
        {"fix_x": [30.0], "fix_y": [40.0], "fix_duration": [300]},
    ]
    images = np.empty(1, object)
    images[0] = {"img": "a.jpg", "subjects": subjects}
    savemat(file, {"fixations": images})


def write_workbook(file, text):
    from openpyxl import Workbook

    book = Workbook()
    for line in text.splitlines():
        cells = line.split("\t")
        book.active.append([float(c) if c[:1].isdigit() else c or None for c in cells])
    book.save(file)
    return book

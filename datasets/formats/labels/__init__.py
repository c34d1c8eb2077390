"""Reading other tools' label files: COCO, labelme, Label Studio, CVAT and VOC."""

"""One small data set, written in each labelling tool's export layout."""

import json

import cv2
import numpy as np

WIDTH, HEIGHT = 80, 40
CLASSES = ["car", "person"]
SPLITS = {
    "train": {
        "a_1": [("person", (10, 5, 8, 20)), ("car", (40, 10, 30, 10))],
        "a_2": [],
        "a_10": [("car", (0, 0, 80, 40))],
    },
    "val": {"a_1": [("person", (20, 10, 4, 10))], "b_7": [("car", (50, 20, 20, 10))]},
}


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.full((HEIGHT, WIDTH), 90, np.uint8))


def list_labels(data):
    """Return the (class name, box) pairs of each frame, in the form of `SPLITS`."""
    return [
        [
            (data.classes[label], tuple(np.round(box.astype(float), 3).tolist()))
            for box, label in zip(frame.boxes, frame.labels, strict=True)
        ]
        for frame in data.frames
    ]


def get_expected_labels(split):
    return list(SPLITS[split].values())


def write_yolo_frames(root, *directories, text="0 .5 .5 .1 .5"):
    """Write one labelled image, named after its directory, in each of `directories`."""
    for directory in directories:
        stem = directory.replace("/", "_")
        write_image(root / "images" / directory / f"{stem}.png")
        write_text(root / "labels" / directory / f"{stem}.txt", text)


def format_yolo(labels):
    return "".join(
        f"{CLASSES.index(name)} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
        for name, (x, y, w, h) in labels
    )


def format_coco(images, first_id=1, extra_categories=(), parent=""):
    boxes = [(i, *label) for i, labels in enumerate(images.values()) for label in labels]
    categories = [
        {"id": first_id + i, "name": name, "supercategory": parent} for i, name in enumerate(CLASSES)
    ]
    content = {
        "categories": [*extra_categories, *categories],
        "images": [
            {"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT} for i, name in enumerate(images)
        ],
        "annotations": [
            {"id": n, "image_id": i, "category_id": first_id + CLASSES.index(name), "bbox": box, "iscrowd": 0}
            for n, (i, name, box) in enumerate(boxes)
        ],
    }
    return json.dumps(content, indent=1)


def format_voc(file_name, labels, signature="", min_offset=1, max_offset=0):
    objects = "".join(
        f"<object><name>{name}</name><difficult>0</difficult><bndbox><xmin>{x + min_offset}</xmin>"
        f"<ymin>{y + min_offset}</ymin><xmax>{x + w + max_offset}</xmax>"
        f"<ymax>{y + h + max_offset}</ymax></bndbox></object>\n"
        for name, (x, y, w, h) in labels
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>{file_name}</filename>{signature}{size}\n{objects}</annotation>\n"


def _list_images():
    return [(split, stem, labels) for split, images in SPLITS.items() for stem, labels in images.items()]


def _prepare_roboflow(root):
    write_text(root / "README.roboflow.txt", "Exported via roboflow.com\n")
    return [
        (root / split.replace("val", "valid"), f"{stem}_png.rf.{9 - i}f3a{i}c", labels)
        for i, (split, stem, labels) in enumerate(_list_images())
    ]


def export_roboflow_yolo(root):
    write_text(
        root / "data.yaml",
        f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: {CLASSES}\n",
    )
    for directory, stem, labels in _prepare_roboflow(root):
        write_image(directory / "images" / f"{stem}.jpg")
        write_text(directory / "labels" / f"{stem}.txt", format_yolo(labels).strip())


def export_roboflow_darknet(root):
    for directory, stem, labels in _prepare_roboflow(root):
        write_image(directory / f"{stem}.jpg")
        write_text(directory / f"{stem}.txt", format_yolo(labels))
        write_text(directory / "_darknet.labels", "\n".join(CLASSES))


def export_roboflow_coco(root):
    directories = {}
    for directory, stem, labels in _prepare_roboflow(root):
        write_image(directory / f"{stem}.jpg")
        directories.setdefault(directory, {})[f"{stem}.jpg"] = labels
    project = {"id": 0, "name": "traffic", "supercategory": "none"}
    for directory, images in directories.items():
        write_text(directory / "_annotations.coco.json", format_coco(images, 1, [project], "traffic"))


def export_roboflow_voc(root):
    for directory, stem, labels in _prepare_roboflow(root):
        write_image(directory / f"{stem}.jpg")
        signature = "<source><database>roboflow.com</database></source>"
        write_text(directory / f"{stem}.xml", format_voc(f"{stem}.jpg", labels, signature, 1, 1))


def export_ultralytics(root):
    write_text(
        root / "traffic.yaml",
        "path: ../datasets/traffic\ntrain: images/train\nval: images/val\nnames:\n  0: car\n  1: person\n",
    )
    for split, stem, labels in _list_images():
        write_image(root / "images" / split / f"{stem}.png")
        if labels:
            write_text(root / "labels" / split / f"{stem}.txt", format_yolo(labels))


def export_ultralytics_lists(root):
    write_text(root / "data.yaml", f"train: autosplit_train.txt\nval: autosplit_val.txt\nnames: {CLASSES}\n")
    for split, images in SPLITS.items():
        names = [f"{split[0]}{stem}" for stem in images]
        write_text(root / f"autosplit_{split}.txt", "".join(f"./images/{name}.png\n" for name in names))
        for name, labels in zip(names, images.values(), strict=True):
            write_image(root / "images" / f"{name}.png")
            write_text(root / "labels" / f"{name}.txt", format_yolo(labels))


def export_cvat_yolo(root):
    write_text(root / "obj.names", "\n".join(CLASSES) + "\n")
    write_text(root / "obj.data", "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n")
    write_text(root / "train.txt", "data/obj_train_data/a_1.PNG\n")
    for split, stem, labels in _list_images():
        directory = root / {"train": "obj_Train_data", "val": "obj_Validation_data"}[split]
        write_image(directory / f"{stem}.PNG")
        write_text(directory / f"{stem}.txt", format_yolo(labels))


def export_cvat_coco(root):
    for split, images in SPLITS.items():
        subset = {"train": "Train", "val": "Validation"}[split]
        write_text(
            root / "annotations" / f"instances_{subset}.json",
            format_coco({f"{s}.png": v for s, v in images.items()}),
        )
        for stem in images:
            write_image(root / "images" / subset / f"{stem}.png")


def _write_voc(root, signature, min_offset):
    write_text(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\n")
    for split, images in SPLITS.items():
        names = [f"{split[0]}{stem}" for stem in images]
        write_text(root / "ImageSets" / "Main" / f"{split}.txt", "\n".join(names))
        for name, labels in zip(names, images.values(), strict=True):
            write_image(root / "JPEGImages" / f"{name}.jpg")
            write_text(
                root / "Annotations" / f"{name}.xml", format_voc(f"{name}.jpg", labels, signature, min_offset)
            )


def export_pascal_voc(root):
    _write_voc(root, "", 1)


def export_cvat_voc(root):
    _write_voc(
        root,
        "<source><database>Unknown</database><annotation>Unknown</annotation><image>Unknown</image></source>",
        0,
    )


def _prepare_label_studio(root):
    images = {f"{9 - i}e1b44c{i}-{stem}": labels for i, (stem, labels) in enumerate(SPLITS["train"].items())}
    for stem in images:
        write_image(root / "images" / f"{stem}.png")
    return images


def export_label_studio_yolo(root):
    write_text(root / "classes.txt", "\n".join(CLASSES) + "\n")
    write_text(root / "notes.json", json.dumps({"categories": [{"id": 0, "name": "car"}]}))
    for stem, labels in _prepare_label_studio(root).items():
        write_text(root / "labels" / f"{stem}.txt", format_yolo(labels))


def export_label_studio_coco(root):
    images = {
        f"..\\media\\upload\\3\\{stem}.png": labels for stem, labels in _prepare_label_studio(root).items()
    }
    write_text(root / "result.json", format_coco(images, 0))


def export_label_studio_voc(root):
    for stem, labels in _prepare_label_studio(root).items():
        write_text(
            root / "Annotations" / f"{stem}.xml",
            format_voc(stem, labels, "<owner><name>Label Studio</name></owner>", 0),
        )


EXPORTS_WITH_SPLITS = [
    *(
        export_roboflow_yolo,
        export_roboflow_darknet,
        export_roboflow_coco,
        export_roboflow_voc,
        export_ultralytics,
        export_ultralytics_lists,
    ),
    *(export_cvat_yolo, export_cvat_coco, export_cvat_voc, export_pascal_voc),
]
EXPORTS_WITHOUT_SPLITS = [export_label_studio_yolo, export_label_studio_coco, export_label_studio_voc]

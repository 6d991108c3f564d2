"""Small annotation files, as the tools of each format write them."""

import numpy as np

P = np.array([[20, 15], [60, 20], [55, 45], [25, 40]])
NAMES = ("back", "belly", "snout", "tail")


def coco(*annotations, categories=(), **image):
    return {
        "images": [{"id": 1, "file_name": "a.png"} | image],
        "annotations": [{"image_id": 1, "category_id": 1} | entry for entry in annotations],
        "categories": categories,
    }


def keypoints(points):
    return [value for x, y in points.tolist() for value in (x, y, 2)]


def labelme(image, names=NAMES, box=None, **more):
    shapes = [{"label": n, "points": [at]} for n, at in zip(names, P.tolist(), strict=False)]
    if box:
        shapes.append({"label": box, "points": [[5, 5], [70, 48]], "shape_type": "rectangle"})
    return {"shapes": shapes, "imagePath": image} | more


def dlib_image(image, names=NAMES, label="", more=""):
    parts = "".join(
        f"<part name='{n}' x='{x}' y='{y}'/>" for n, (x, y) in zip(names, P, strict=False)
    )
    box = f"<box top='5' left='5' width='66' height='44'><label>{label}</label>{parts}</box>"
    return f"<image file='{image}'{more}>{box}</image>"


def cvat_image(image, names=NAMES, label="fish", more=""):
    parts = "".join(
        f"<points label='{n}' points='{x},{y}'/>" for n, (x, y) in zip(names, P, strict=False)
    )
    return f"<image name='{image}'{more}><skeleton label='{label}'>{parts}</skeleton></image>"


def xml(root, *images):
    return f"<{root}>{''.join(images)}</{root}>"


def tps(image, points=P):
    lines = "".join(f"{x} {49 - y}\n" for x, y in points)
    return f"LM={len(points)}\n{lines}IMAGE={image}\n"


def pts(points=P, head=""):
    return f"{head}{{\n" + "".join(f"{x + 1} {y + 1}\n" for x, y in points) + "}\n"


def yolo(number=0, points=P):
    cells = " ".join(f"{x} {y} 2" for x, y in (points + 0.5) / (100, 50))
    return f"{number} .5 .5 .9 .9 {cells}\n"


HEADER = "image," + ",".join(f"{name}_x,{name}_y" for name in NAMES)
CELLS = ",".join(map(str, P.ravel()))

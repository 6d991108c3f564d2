"""What `lbf predict PHOTO` does, as a peer's shortest script: PEER PHOTO [MODEL]."""

import sys

peer, photo, *model = sys.argv[1:]
if peer == "dlib":
    import dlib

    image, predict = dlib.load_rgb_image(photo), dlib.shape_predictor(*model)
    print([predict(image, box).parts() for box in dlib.get_frontal_face_detector()(image)])
elif peer == "yunet":
    import cv2

    image = cv2.imread(photo)
    print(cv2.FaceDetectorYN.create(*model, "", image.shape[1::-1], 0.6).detect(image))
else:
    import cv2
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    print(mesh.process(cv2.cvtColor(cv2.imread(photo), cv2.COLOR_BGR2RGB)).multi_face_landmarks)

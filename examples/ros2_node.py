"""A ROS 2 node: `sensor_msgs/Image` (mono8, mono16) on `image` to `vision_msgs/Detection2DArray` on `detections`.

python3 ros2_node.py --ros-args -r image:=/thermal/image_raw -p model:=ground
"""

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

import irsight

PIXEL_TYPES = {"mono8": "u1", "8UC1": "u1", "mono16": "u2", "16UC1": "u2"}


def convert_image(message: Image) -> np.ndarray:
    """Return the message's pixels as a 2-D array, honouring its byte order and row padding."""
    if message.encoding not in PIXEL_TYPES:
        raise ValueError(f"encoding {message.encoding!r} is not one of {', '.join(PIXEL_TYPES)}")
    dtype = np.dtype((">" if message.is_bigendian else "<") + PIXEL_TYPES[message.encoding])
    image = np.ndarray(
        (message.height, message.width), dtype, message.data, strides=(message.step, dtype.itemsize)
    )
    return image.astype(dtype.newbyteorder("="))


def convert_target(target: irsight.Target) -> Detection2D:
    """Return `target` with its track id as the detection's id."""
    x, y, width, height = map(float, target.box)
    detection, result = Detection2D(), ObjectHypothesisWithPose()
    detection.id = "" if target.track is None else str(target.track)
    detection.bbox.center.position.x, detection.bbox.center.position.y = x + width / 2, y + height / 2
    detection.bbox.size_x, detection.bbox.size_y = width, height
    result.hypothesis.class_id, result.hypothesis.score = target.label, float(target.score)
    detection.results = [result]
    return detection


class DetectorNode(Node):
    """Publishes one detection array per image, with the image's header."""

    def __init__(self) -> None:
        super().__init__("irsight")
        self._pipeline = irsight.Pipeline.load(self.declare_parameter("model", "hotspot").value)
        self._frame_count, self._time, self._previous_stamp = 0, 0.0, None
        self._publisher = self.create_publisher(Detection2DArray, "detections", 10)
        # A depth of 1 drops stale images instead of queueing them.
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Image, "image", self._process_image, qos)

    def _process_image(self, message: Image) -> None:
        stamp = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
        interval = 0.0 if self._previous_stamp is None else stamp - self._previous_stamp
        # `Frame.time` must increase, but stamps can be unset or can restart with a looping bag.
        self._time += interval if interval > 0 else 1 / 30
        self._previous_stamp = stamp
        try:
            frame = irsight.Frame(convert_image(message), self._frame_count, self._time, cut=interval < 0)
            result = self._pipeline.process(frame)
        except (TypeError, ValueError, irsight.InputError) as error:
            self.get_logger().error(f"skipped an image: {error}", throttle_duration_sec=5)
            return
        self._frame_count += 1
        detections = [convert_target(target) for target in result.targets]
        for detection in detections:
            detection.header = message.header
        self._publisher.publish(Detection2DArray(header=message.header, detections=detections))


def main() -> None:
    """Run the node until Ctrl-C."""
    rclpy.init()
    try:
        rclpy.spin(DetectorNode())
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()

# What the batter's target detector makes of one image.

uint8 NO_TARGET=0
uint8 FOUND=1
uint8 SETTLING=2        # there is no reference photo yet
uint8 CAMERA_MOVED=3    # or covered
uint8 FORMAT_CHANGED=4  # the image's size is not the reference's
uint8 NO_IMAGE=5        # the camera is silent, or its images cannot be used
uint8 AMBIGUOUS=6       # two things could be the target, or the only one may be none

std_msgs/Header header  # the image's
uint8 status
string message

# Set when FOUND:
float64 height    # m
float64 diameter  # m, of a disc with the target's area
float64 u         # column of its centre
float64 v         # row of its centre
float64 distance  # m, its x; 0 unless a calibrated camera sees it from the side

# @package agent
convolutions: [[16, 4, 4], [32, 3, 1]]  # colours, kernel, stride
features: 128
hidden: 128

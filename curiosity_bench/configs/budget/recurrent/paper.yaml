# @package agent
convolutions: [[32, 8, 4], [64, 4, 2], [64, 3, 1]]  # colours, kernel, stride
features: 768
hidden: 768

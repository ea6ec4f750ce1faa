---
# What the variant for each Kubernetes version ships with. `fips` and `nvidia-fips` hold what those flavours have
# instead; null is not known. A variant may move to a later containerd of the same major version.
"1.24": {kernel: "5.15", containerd: "1.7"}
"1.25": {kernel: "5.15", containerd: "1.7"}
"1.26": {kernel: "5.15", containerd: "1.7"}
"1.27": {kernel: "5.15", containerd: "1.7"}
"1.28": {kernel: "6.1", containerd: "1.7"}
"1.29": {kernel: "6.1", containerd: "1.7", nvidia-fips: {containerd: null}}
"1.30": {kernel: "6.1", containerd: "1.7", nvidia-fips: {containerd: "2.1"}}
"1.31": {kernel: "6.1", containerd: "1.7", nvidia-fips: {containerd: "2.1"}}
"1.32": {kernel: "6.1", containerd: "1.7", nvidia-fips: {containerd: "2.1"}}
"1.33": {kernel: "6.12", containerd: "2.0", fips: {kernel: null}}
"1.34": {kernel: "6.12", containerd: "2.1", fips: {kernel: null}}
"1.35": {kernel: "6.12", containerd: "2.1"}
"1.36": {kernel: "6.18", containerd: "2.2", fips: {kernel: "6.12"}}
"1.37": {kernel: "6.18", containerd: "2.3"}

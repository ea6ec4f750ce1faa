"""The script that installs plugins on a new node, and its carriers: a kops hook, cloud-init, Bottlerocket."""

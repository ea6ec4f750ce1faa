"""The machine under the cluster: its kernel, links, firewall, disks, services and logs. Changes nothing."""

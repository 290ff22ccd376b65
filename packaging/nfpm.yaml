# dist.sh sets the variables, and runs nfpm where root/ holds an installed tree.
name: airlock
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: devel
maintainer: ${MAINTAINER}
license: MIT
description: |
  Run a command in a sandbox
  The host is readable, the workspace is writable, and credentials and the
  network are out of reach. Made for the commands of terminal agents.

contents:
  - src: root/
    dst: /
    type: tree

overrides:
  deb:
    depends: ["${DEB_DEPENDS}"]
    recommends: ["${RECOMMENDS}"]
    scripts:
      postinstall: packaging/apparmor/postinstall.sh
      preremove: packaging/apparmor/preremove.sh
  rpm:
    depends: ["${RPM_DEPENDS}"]
    recommends: ["${RECOMMENDS}"]

rpm:
  buildhost: reproducible

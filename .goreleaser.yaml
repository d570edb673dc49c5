# Builds the archives and Debian packages into .release. See docs/development.md.
version: 2
project_name: talos-manager
dist: .release

builds:
  - env: [CGO_ENABLED=0]
    targets: [darwin_arm64, linux_arm64, darwin_amd64, linux_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files: [README.md, docs]

nfpms:
  - formats: [deb]
    section: admin
    priority: optional
    maintainer: Talos Manager maintainers
    description: |-
      Inventory of Talos Linux machines and clusters
      Finds the Talos machines in your subnets, follows their clusters, and
      records changes for a separate runner to carry out.
    recommends: [ca-certificates]
    contents:
      - src: docs/deploy/systemd/talos-manager.service
        dst: /usr/lib/systemd/system/talos-manager.service
      - src: docs/deploy/systemd/sysusers.conf
        dst: /usr/lib/sysusers.d/talos-manager.conf
      - src: docs/deploy/systemd/environment
        dst: /etc/default/talos-manager
        type: config|noreplace
        file_info: { mode: 0600 }
      - src: README.md
        dst: /usr/share/doc/talos-manager/README.md
      - src: docs
        dst: /usr/share/doc/talos-manager/docs
        type: tree
    scripts:
      postinstall: docs/deploy/deb/postinst
      preremove: docs/deploy/deb/prerm
      postremove: docs/deploy/deb/postrm

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .ShortCommit }}"

# Nothing is uploaded.
changelog:
  disable: true
release:
  disable: true

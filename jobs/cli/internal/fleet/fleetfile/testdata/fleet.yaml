# Has every key of the format.
version: 1
teams:
  - name: platform
    members: [ops@example.com, dev@example.com]
networks:
  - name: rack-1
    cidr: 192.0.2.0/24
    port: 50001
    site: Zürich
    description: ""
    shares:
      - team: platform
        level: editor
      - user: dev@example.com
        level: viewer
clusters:
  - name: prod
    description: The shop
    site: Zürich
    protected: true
    require_second_approval: false
    operators: [ops@example.com]
    shares: []
    kubernetes_endpoint: https://192.0.2.10:6443
    talos_version: 1.10
    kubernetes_version: 1.30.2
    max_kubernetes_version: 1.30
    installer_registry: registry.example.com
    gates:
      - name: volumes
        api_version: longhorn.io/v1beta2
        resource: volumes
        namespace: longhorn-system
        label_selector: tier=gold
        expression: object.status.robustness == "healthy"
    after_node_hook:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: smoke, namespace: default}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: smoke, image: registry.example.com/smoke}]
    patches:
      - name: registry
        path: patches/registry.yaml
      - name: labels
        role: worker
        body:
          machine:
            nodeLabels: {rack: 1.10, spare: "no"} # dropped
      - name: labels
        machine:
          serial: 007
        body: |
          # kept
          machine:
            nodeLabels:
              gpu: large
    members:
      - uuid: 4C4C4544-0042-3510-8052-B4C04F4B4E32
        role: controlplane
      - serial: 007
        address: 192.0.2.21
        role: worker
        install_disk: /dev/sda
        set_hostname: w-1
        schematic: 376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba
        like: w-0
      - serial: 1e3
        hostname: w-9
        dead: true

# Set the image, apply this, and create the Secret `talos-manager-key`. See ../install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: talos-manager
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The server never calls the API of the cluster that it runs in.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: talos-manager
  namespace: talos-manager
automountServiceAccountToken: false
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: talos-manager
  namespace: talos-manager
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Service
metadata:
  name: talos-manager
  namespace: talos-manager
spec:
  selector:
    app.kubernetes.io/name: talos-manager
  ports:
    - name: http
      port: 8090
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: talos-manager
  namespace: talos-manager
spec:
  # A data directory has one server, so the old pod must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: talos-manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: talos-manager
    spec:
      serviceAccountName: talos-manager
      # Kubernetes would add variables that begin with TALOS_MANAGER_, as the server's own do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: registry.example.com/talos-manager:v0.1.0
          args: [serve]
          env:
            - name: TALOS_MANAGER_KEY
              valueFrom:
                secretKeyRef:
                  name: talos-manager-key
                  key: key
          ports:
            - name: http
              containerPort: 8090
          # Migrations run before the first answer.
          startupProbe:
            httpGet: { path: /api/health, port: http }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /api/health, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /api/health, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 300Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/talos-manager
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: talos-manager
        - name: tmp
          emptyDir: {}

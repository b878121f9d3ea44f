# Cloche in a pod that meets the baseline Pod Security Standard, where Landlock confines the runs.
# Put your registry's name for the image in both places.
apiVersion: v1
kind: Service
metadata:
  name: cloche
spec:
  selector:
    app.kubernetes.io/name: cloche
  ports:
    - name: http
      port: 5000
      targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cloche
spec:
  serviceName: cloche
  # Keys, records, files and sessions belong to one pod.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cloche
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cloche
    spec:
      automountServiceAccountToken: false
      # The links would set variables that start with CLOCHE_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: prepare
          image: registry.example.com/cloche:0.1.0
          command:
            - sh
            - -ec
            - |
              # An emptyDir has no sticky bit, and Cloche won't keep runs in such a folder.
              chmod 1777 /tmp
              # Off loopback the service needs a key. It goes to a file, since logs are widely read.
              umask 077
              keys=$(cloche keys list)
              [ -n "$keys" ] || cloche keys create default >"$CLOCHE_STATE/first-key"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/cloche
            - name: tmp
              mountPath: /tmp
      containers:
        - name: cloche
          image: registry.example.com/cloche:0.1.0
          # Runs reach no host and add no package without --allow-host or --allow-package.
          args: [serve, --workers=4]
          ports:
            - name: http
              containerPort: 5000
          # Root needs these to give each run a user of its own, and to clean up after it.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETPCAP, SETUID]
          # Cloche takes its budget from this limit. Runs get no cgroups of their own here.
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              memory: 6Gi
          readinessProbe:
            httpGet:
              path: /health
              port: http
          # /health also fails on a full disk, which a restart would not cure.
          livenessProbe:
            tcpSocket:
              port: http
            initialDelaySeconds: 60
          volumeMounts:
            - name: state
              mountPath: /var/lib/cloche
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 4Gi
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi

# From the repository's root: docker build -f docs/deploy/Dockerfile -t talos-manager .
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/talos-manager . \
    && mkdir /out/data

# CA certificates, /tmp and an unprivileged user; no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/talos-manager /usr/bin/talos-manager
COPY --from=build --chown=65532:65532 /out/data /var/lib/talos-manager
USER 65532:65532
ENV TALOS_MANAGER_HTTP=0.0.0.0:8090 TALOS_MANAGER_DIR=/var/lib/talos-manager/data
VOLUME /var/lib/talos-manager
EXPOSE 8090
ENTRYPOINT ["/usr/bin/talos-manager"]
CMD ["serve"]

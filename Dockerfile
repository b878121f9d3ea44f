# Cloche with the `data` environment. docs/install.md says how to run it.

FROM docker.io/library/debian:bookworm-slim AS console
WORKDIR /build/cloche
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates npm
COPY console console
COPY examples examples
RUN cd console && npm ci --ignore-scripts --no-audit --no-fund && npm run build

FROM docker.io/library/debian:bookworm-slim AS package
WORKDIR /build/cloche
COPY debian/control debian/control
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get build-dep -y --no-install-recommends ./
COPY . .
COPY --from=console /build/cloche/console/dist console/dist
RUN dpkg-buildpackage --build=binary --no-sign && mv ../cloche_*.deb /cloche.deb

FROM docker.io/library/debian:bookworm-slim AS installed
# The user's id is fixed, so that a volume fits the next image too. ECHO's health check runs `python`.
RUN groupadd --system --gid 500 cloche \
    && useradd --system --uid 500 --gid cloche --home-dir /var/lib/cloche \
        --shell /usr/sbin/nologin cloche \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates curl fonts-dejavu-core fonts-wqy-microhei nodejs python-is-python3 \
        python3-venv tini tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY --from=package /cloche.deb /tmp/cloche.deb
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/cloche.deb \
    && rm -rf /tmp/cloche.deb /var/lib/apt/lists/*

# Built outside the state folder, which a volume covers. Each run's user must be able to reach it.
FROM installed AS data
COPY --from=docker.io/mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba
RUN cloche env create data --state /opt/cloche \
    && cd /opt/cloche \
    && find . -mindepth 1 -maxdepth 1 ! -name environments -exec rm -r {} + \
    && rm environments/data.json \
    && chmod 755 . environments environments/builds \
    && ln -s environments/builds/data-*/venv data

FROM installed
COPY --from=data /opt/cloche /opt/cloche
# More of Debian's packages for runs to use, such as "libreoffice-writer r-base-core".
ARG PACKAGES=""
RUN [ -z "$PACKAGES" ] || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
    && rm -rf /var/lib/apt/lists/*; }
COPY packaging/container/cloche.conf /etc/cloche/cloche.conf
COPY packaging/container/entrypoint.sh /usr/local/bin/cloche-entrypoint
ENV CLOCHE_STATE=/var/lib/cloche
VOLUME /var/lib/cloche
EXPOSE 5000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:5000/health"]
# tini reaps the orphans of `docker exec` and of a helper that was killed.
ENTRYPOINT ["tini", "--", "cloche-entrypoint"]
CMD ["serve"]

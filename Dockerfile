# The default image has Python, for plugins. `--target slim` gives one without.
FROM mambaorg/micromamba:2.3.3 AS micromamba

FROM debian:12-slim AS base
# git is for environments with a gitRef.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*

# To use a tarn that is already built, replace this stage by a folder that holds opt/tarn: --build-context build=FOLDER
FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends build-essential npm
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /usr/src/tarn
COPY . .
RUN make install PREFIX=/opt/tarn

FROM base AS python
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY deps/plugins.txt .
RUN micromamba create --yes --quiet --prefix /opt/python --override-channels -c conda-forge --file plugins.txt

FROM base AS slim
COPY --from=build /opt/tarn /opt/tarn
# The container runs as whoever owns the mounted folders, so any user may write here.
RUN install -d -m 1777 /project /project/.tarn
ENV PATH=/opt/tarn/bin:$PATH
USER 65534:65534
WORKDIR /project
ENTRYPOINT ["tarn"]
CMD ["--help"]

FROM slim
COPY --from=python /opt/python /opt/python
ENV PATH=$PATH:/opt/python/bin

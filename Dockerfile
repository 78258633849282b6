FROM mambaorg/micromamba:2.3.3 AS micromamba

FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends build-essential ca-certificates npm
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /usr/src/tarn
COPY . .
RUN make install PREFIX=/opt/tarn

FROM debian:12-slim
# git is for environments with a gitRef.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
# Python plugins need an image that adds Python, pandas and pyarrow to this one.
COPY --from=build /opt/tarn /opt/tarn
RUN install -d -o 65534 -g 65534 /project
ENV PATH=/opt/tarn/bin:$PATH
USER 65534:65534
WORKDIR /project
ENTRYPOINT ["tarn"]
CMD ["--help"]

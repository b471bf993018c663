ARG BUILDER=docker.io/library/rust:1.95-bookworm

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# Naming the target keeps crt-static away from procedural macros, which cannot be static.
# Packed relocations save 0.8 MB.
# The cache outlives a checkout, so file times alone do not say whether our own code is fresh.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/var/cache/fitout,sharing=locked \
    touch src/lib.rs src/main.rs \
    && RUSTFLAGS='-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs' \
       cargo build --profile dist --locked --target host-tuple --target-dir /var/cache/fitout \
    && cp /var/cache/fitout/*/dist/fitout /fitout

FROM scratch
LABEL org.opencontainers.image.title=fitout org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /fitout /src/LICENSE /
# Registries are checked against these authorities.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/fitout"]
CMD ["serve", "--cluster"]

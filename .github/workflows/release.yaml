name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
      - name: Check that the tag is the version, and log in
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -qxF "version = \"$version\"" Cargo.toml
          grep -qxF "version: $version" deploy/chart/Chart.yaml
          grep -qxF "appVersion: $version" deploy/chart/Chart.yaml
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
      - name: Publish the image
        run: |
          docker build --file deploy/Containerfile --tag "$IMAGE:$VERSION" .
          docker run --rm "$IMAGE:$VERSION" openstack-sync-reconciler --version
          docker push "$IMAGE:$VERSION"
      - name: Publish the chart, pointing at that image and these docs
        run: |
          sed -i -e "s|repository: openstack-sync$|repository: $IMAGE|" \
            -e "s|docsBaseUrl: \"\"|docsBaseUrl: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME|" \
            deploy/chart/values.yaml
          helm package deploy/chart --destination dist
          helm push "dist/openstack-sync-$VERSION.tgz" "oci://$IMAGE/charts"
      - name: Publish the command line
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked --package openstack-sync
          tar -czf "dist/openstack-sync-$VERSION-linux-amd64.tar.gz" LICENSE -C target/release openstack-sync
          (cd dist && sha256sum -- *gz > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" dist/* --generate-notes

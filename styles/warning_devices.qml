<!DOCTYPE qgis>
<qgis version="3.22.0">
  <previewExpression>"protection"</previewExpression>
</qgis>

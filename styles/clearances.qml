<!DOCTYPE qgis>
<qgis version="3.22.0">
  <conditionalstyles>
    <rowstyles />
    <fieldstyles>
      <fieldstyle fieldname="verdict">
        <style name="dangerous" rule="@value = 'dangerous'" background_color="#c4320a" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
        <style name="marginal" rule="@value = 'marginal'" background_color="#f2b01e" background_color_alpha="255" text_color="#1f2933" text_color_alpha="255" />
        <style name="clear" rule="@value = 'clear'" background_color="#1769aa" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
        <style name="unknown" rule="@value = 'unknown'" background_color="#7b8794" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
      </fieldstyle>
    </fieldstyles>
  </conditionalstyles>
  <previewExpression>"vehicle" || ', ' || "part"</previewExpression>
</qgis>

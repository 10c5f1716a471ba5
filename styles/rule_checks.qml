<!DOCTYPE qgis>
<qgis version="3.22.0">
  <conditionalstyles>
    <rowstyles />
    <fieldstyles>
      <fieldstyle fieldname="status">
        <style name="fail" rule="@value = 'fail'" background_color="#c4320a" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
        <style name="pass" rule="@value = 'pass'" background_color="#1769aa" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
        <style name="unknown" rule="@value = 'unknown'" background_color="#7b8794" background_color_alpha="255" text_color="#ffffff" text_color_alpha="255" />
      </fieldstyle>
    </fieldstyles>
  </conditionalstyles>
  <previewExpression>"title"</previewExpression>
</qgis>
